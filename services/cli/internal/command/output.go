package command

import (
	"cmp"
	"io"
	"iter"
	"os"

	"google.golang.org/protobuf/proto"

	"github.com/serac-lakehouse/serac/services/cli/internal/render"
)

// stream is standard output or standard error, with the style that suits it.
type stream struct {
	render.Style
	file *os.File
	// failure is that of the first write that failed.
	failure error
}

func newStream(file *os.File) *stream { return &stream{Style: render.StyleOf(file), file: file} }

func (s *stream) write(text string) { s.writeVia(s.file, text) }

func (s *stream) writeVia(writer io.Writer, text string) {
	_, err := io.WriteString(writer, text)
	s.failure = cmp.Or(s.failure, err)
}

func (s *stream) note(format string, args ...any) { s.write(s.Note(format, args...)) }

func (a *app) wantsJSON() bool { return a.output == "json" }

// story is where a command talks on the way to its result. Under --output json, that alone goes to standard output.
func (a *app) story() *stream {
	if a.wantsJSON() {
		return a.stderr
	}
	return a.stdout
}

// print writes a command's result: the API's message, or the text for people.
func (a *app) print(message proto.Message, text string) (err error) {
	if a.wantsJSON() {
		if text, err = render.JSON(message); err != nil {
			return err
		}
	}
	a.stdout.write(text)
	return nil
}

// pagedListing turns the pages of a listing that may be endless into text.
type pagedListing[Entry any] interface {
	Page([]Entry) (string, error)
	End() string
}

// writePages writes each page as it arrives, and stops if nobody is reading. It leaves the End to the caller.
func writePages[Entry any](out *stream, pages iter.Seq2[[]Entry, error], listing pagedListing[Entry]) (isEmpty bool, err error) {
	isEmpty = true
	for entries, err := range pages {
		if err != nil || out.failure != nil {
			return false, err
		}
		text, err := listing.Page(entries)
		if err != nil {
			return false, err
		}
		out.write(text)
		isEmpty = isEmpty && len(entries) == 0
	}
	return isEmpty, nil
}

// spin shows an activity on the terminal for as long as work takes.
func (a *app) spin(activity string, work func() error) error {
	progress := render.NewProgress(a.stderr.file)
	defer progress.Close()
	defer progress.Spin(activity)()
	return work()
}
