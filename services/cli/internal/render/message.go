package render

import (
	"bytes"
	"encoding/json"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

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
	p.hang([]span{red.text("error: ")}, plain.text(oneLine(cause)))
	if remedy != "" {
		p.hang([]span{spaces(len("error: "))}, plain.text(remedy))
	}
	return p.String()
}

func oneLine(message string) string {
	return strings.ReplaceAll(strings.TrimSpace(message), "\n", "; ")
}

// JSON returns a message in protobuf's JSON form. Zeros are written too, so that a score of 0 is not missing.
func JSON(message proto.Message) (string, error) {
	compact, err := protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(message)
	if err != nil {
		return "", err
	}
	// protojson varies its own spacing from build to build.
	var indented bytes.Buffer
	err = json.Indent(&indented, compact, "", "  ")
	return indented.String() + "\n", err
}
