package sorter

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/input"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// longestBound keeps the first and last tags of many inputs small. Inputs with longer ones are sorted like any other.
const longestBound = 1 << 10

// errUnordered ends a survey.
var errUnordered = errors.New("the input is not in order")

// stretch is the rows in the range of an input that is in order. They lie together.
type stretch struct {
	input       int
	positions   column.Span
	rows        int64
	first, last []byte
}

// survey returns a stretch for each input that is worth a lane and whose keys are in order, and nil for the others.
// One that is not in order mostly shows it in its first page.
func (s *Sorter) survey(ctx context.Context) ([]*stretch, error) {
	stretches, count := make([]*stretch, len(s.Inputs)), s.surveyors()
	loaders := make(chan *loader, count)
	for range count {
		share := s.Memory / 4 / int64(count)
		loaders <- newTable(s.Options, s.keyLeaves, 1, share/2).newLoader(distinct(s.keyLeaves), share, 0)
	}
	group, groupCtx := errgroup.WithContext(ctx)
	for i := range s.Inputs {
		if s.Inputs[i].Size < s.smallestLane() || groupCtx.Err() != nil {
			continue
		}
		l := <-loaders
		group.Go(func() error {
			defer func() { loaders <- l }()
			return fault.Guard(func() (err error) {
				stretches[i], err = l.survey(groupCtx, i)
				return err
			})
		})
	}
	return stretches, group.Wait()
}

func distinct(leaves []int) []int { return slices.Compact(slices.Sorted(slices.Values(leaves))) }

func (t *table) open(ctx context.Context, index int) (*input.File, []Group, error) {
	in := &t.Inputs[index]
	file, err := t.Opener.Open(ctx, in.Entry, make([]byte, min(in.Size, input.TailSize, t.Memory/64)+1))
	if err != nil {
		return nil, nil, t.Blame(index, err)
	}
	groups := make([]Group, len(file.Groups))
	for i := range groups {
		groups[i] = Group{Group: &file.Groups[i], Input: index}
	}
	return file, groups, nil
}

func (l *loader) survey(ctx context.Context, index int) (*stretch, error) {
	file, groups, err := l.open(ctx, index)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if slices.ContainsFunc(groups, func(group Group) bool { return rowSizeOf(group) > l.largestLaneRow() }) {
		return nil, nil
	}
	found := &stretch{input: index}
	var previous []byte
	l.stride = firstStride
	for queue := range l.pieces(groups, everywhere) {
		err := l.scan(ctx, queue, func(_ []piece, tags *column.Values) error {
			for row := range tags.Len() {
				tag := tags.At(row)
				if bytes.Compare(previous, tag) > 0 {
					return errUnordered
				}
				if previous = append(previous[:0], tag...); l.InRange(keyOf(tag)) {
					found.add(tag)
				}
			}
			return nil
		})
		if errors.Is(err, errUnordered) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	if max(len(found.first), len(found.last)) > longestBound {
		return nil, nil
	}
	found.last = bytes.Clone(found.last)
	return found, nil
}

// rowSizeOf returns the bytes that an average row takes in its pages, uncompressed.
func rowSizeOf(group Group) (size int64) {
	for i := range group.Chunks {
		size += group.Chunks[i].Uncompressed / group.Rows
	}
	return size
}

func (s *stretch) add(tag []byte) {
	position := positionOf(originOf(tag))
	if s.rows == 0 {
		s.first, s.positions.Start = bytes.Clone(tag), position
	}
	s.rows, s.last, s.positions.End = s.rows+1, append(s.last[:0], tag...), position+1
}
