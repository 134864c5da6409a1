// Package render turns the API's messages into text for people. It calls no service.
//
// Names and reasons come from the lake, so all text is made safe for a terminal as it is put on a page.
package render

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
)

// Style is what a stream can show. The zero Style is plain text with lines of any length.
type Style struct {
	Colour bool
	Width  int
}

// StyleOf returns the style that suits a stream.
func StyleOf(stream *os.File) Style {
	if !IsTerminal(stream) || os.Getenv("TERM") == "dumb" {
		return Style{}
	}
	width, _, _ := term.GetSize(int(stream.Fd())) // An unknown width is no limit.
	return Style{Colour: os.Getenv("NO_COLOR") == "", Width: width}
}

// IsTerminal reports whether a person is likely to be at the other end of a stream.
func IsTerminal(stream *os.File) bool { return term.IsTerminal(int(stream.Fd())) }

// ink is the code of a terminal attribute.
type ink string

const (
	plain  ink = ""
	bold   ink = "1"
	faint  ink = "2"
	red    ink = "31"
	green  ink = "32"
	yellow ink = "33"
)

// span is safe text in one ink.
type span struct {
	text string
	ink  ink
}

func (i ink) text(text string) span { return span{text: safe(text), ink: i} }

func (i ink) textf(format string, args ...any) span { return i.text(fmt.Sprintf(format, args...)) }

func (s span) width() int { return runewidth.StringWidth(s.text) }

// safe spells out every character that a terminal would obey or hide.
func safe(text string) string {
	var out strings.Builder
	for _, char := range text {
		if unicode.IsGraphic(char) {
			out.WriteRune(char)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(char), "'"))
		}
	}
	return out.String()
}

// page collects lines.
type page struct {
	style Style
	out   strings.Builder
	// gap is the place in out where a plan's orphans belong, or 0.
	gap int
}

func (s Style) page() *page { return &page{style: s} }

func (p *page) String() string { return p.out.String() }

func (p *page) line(spans ...span) {
	var line strings.Builder
	for _, span := range spans {
		if p.style.Colour && span.ink != plain && span.text != "" {
			span.text = "\x1b[" + string(span.ink) + "m" + span.text + "\x1b[0m"
		}
		line.WriteString(span.text)
	}
	p.out.WriteString(strings.TrimRight(line.String(), " ") + "\n")
}

// The least room in which wrapped and clipped text are still worth reading.
const (
	narrowestWrap = 20
	narrowestClip = 10
)

// hang writes a line whose last span wraps at words, under its own start.
func (p *page) hang(lead []span, last span) {
	indent := widthOf(lead)
	for _, text := range wrap(last.text, p.style.Width-indent) {
		p.line(append(lead, span{text: text, ink: last.ink})...)
		lead = []span{spaces(indent)}
	}
}

// clip writes a line whose last span is cut at the terminal's edge, or left out if there is little room.
func (p *page) clip(lead []span, last span) {
	if room := p.style.Width - widthOf(lead); p.style.Width > 0 && room < narrowestClip {
		last.text = ""
	} else if p.style.Width > 0 {
		last.text = runewidth.Truncate(last.text, room, "…")
	}
	p.line(append(lead, last)...)
}

// unbroken is a word, or a command in backticks.
var unbroken = regexp.MustCompile("(?:`[^`]*`|[^ ])*")

// wrap never splits a word or a quoted command, so that either can still be copied.
func wrap(text string, room int) []string {
	if room < narrowestWrap {
		return []string{text}
	}
	words := unbroken.FindAllString(text, -1)
	lines := []string{words[0]}
	for _, word := range words[1:] {
		if last := &lines[len(lines)-1]; runewidth.StringWidth(*last+" "+word) <= room {
			*last += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

func widthOf(spans []span) (width int) {
	for _, span := range spans {
		width += span.width()
	}
	return width
}

func spaces(count int) span { return span{text: strings.Repeat(" ", count)} }
