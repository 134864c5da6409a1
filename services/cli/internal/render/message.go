package render

import "strings"

// Note returns a line of plain text.
func (s Style) Note(format string, args ...any) string {
	p := s.page()
	p.line(plain.textf(format, args...))
	return p.String()
}

// Heading returns a line that stands out, after an empty one.
func (s Style) Heading(format string, args ...any) string {
	p := s.page()
	p.line()
	p.line(bold.textf(format, args...))
	return p.String()
}

// Error returns a cause and, if there is one, its remedy.
func (s Style) Error(cause, remedy string) string {
	p := s.page()
	p.problem(red.text("error: "), cause, remedy)
	return p.String()
}

func (p *page) problem(label span, cause, remedy string) {
	p.hang([]span{label}, plain.text(oneLine(cause)))
	if remedy != "" {
		p.hang([]span{spaces(label.width())}, plain.text(remedy))
	}
}

func oneLine(message string) string {
	return strings.ReplaceAll(strings.TrimSpace(message), "\n", "; ")
}
