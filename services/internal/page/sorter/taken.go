package sorter

import (
	"bytes"
	"errors"
	"fmt"
)

// ErrMismatch means that the rows that came out are not those that went in, in order.
var ErrMismatch = errors.New("the sort went wrong")

// Taken sums up a set of an input's rows, so that the shares of several jobs can be proved to make up the whole.
type Taken struct {
	Rows     int64
	Checksum uint64
}

// Add counts the row at a position of its file.
func (t *Taken) Add(position uint64) {
	mixed := (position + 1) * golden
	t.Rows, t.Checksum = t.Rows+1, t.Checksum+(mixed^mixed>>29)
}

// audit follows the rows that come out, by the tags that went with them all the way.
type audit struct {
	given     []Taken
	digests   []uint64
	previous  []byte
	unordered int64
}

// see also finds a row that comes twice, since its tag does not rise.
func (a *audit) see(tag []byte) {
	if bytes.Compare(a.previous, tag) >= 0 {
		a.unordered++
	}
	a.previous = append(a.previous[:0], tag...)
	origin := originOf(tag)
	a.given[inputOf(origin)].Add(uint64(positionOf(origin)))
}

func (a *audit) check(options *Options, taken []Taken, digests []uint64) error {
	if a.unordered > 0 {
		return fmt.Errorf("%w: %d rows are out of order", ErrMismatch, a.unordered)
	}
	for i := range taken {
		if a.given[i] != taken[i] {
			return fmt.Errorf("%w: the %d rows written of %s are not the %d that were read", ErrMismatch, a.given[i].Rows, options.Inputs[i].Location, taken[i].Rows)
		}
	}
	for leaf := range digests {
		if a.digests[leaf] != digests[leaf] {
			return fmt.Errorf("%w: the values of %q did not stay with their rows", ErrMismatch, options.Layout.Leaves[leaf].Path)
		}
	}
	return nil
}
