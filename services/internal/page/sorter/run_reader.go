package sorter

import (
	"context"
	"encoding/binary"

	"github.com/klauspost/compress/s2"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
)

// runReader is the source of a run.
type runReader struct {
	table  *table
	run    *run
	chains []chainReader
	// lineup follows the tags for the order of the rows. Its chain is for when they are written to another run.
	lineup chainReader
}

type chainReader struct {
	next   extentOnDisk
	number int
	memory []byte
	block  openBlock
	// tags take the block's place in their column.
	tags column.Values
}

func (t *table) read(run *run) source {
	r := &runReader{table: t, run: run, chains: make([]chainReader, len(run.chains))}
	for leaf := range r.chains {
		r.chains[leaf].next = run.chains[leaf].first
	}
	r.lineup = r.chains[t.tagColumn()]
	return r
}

func (r *runReader) forgets() bool { return false }

func (r *runReader) nextTags(_ context.Context, w *worker) (*column.Values, error) {
	if r.lineup.number == r.run.chains[r.table.tagColumn()].blocks {
		return &column.Values{}, nil
	}
	return &r.lineup.tags, r.table.scratchError(r.loadTags(w, &r.lineup))
}

func (r *runReader) read(w *worker, leaf, rows int, into *store) (err error) {
	c := &r.chains[leaf]
	for rows > 0 && err == nil {
		switch count := min(rows, c.block.rows); {
		case count == 0 && leaf == r.table.tagColumn():
			err = r.loadTags(w, c)
		case count == 0:
			err = r.load(w, c, leaf)
		case leaf == r.table.tagColumn():
			from := c.tags.Len() - c.block.rows
			err = into.add(&column.Batch{Entries: count, Values: c.tags.Slice(from, from+count)}, nil)
			rows, c.block.rows = rows-count, c.block.rows-count
		default:
			rows, err = rows-count, c.block.read(w, count, into, &r.table.lexicons[leaf].Dictionary)
		}
	}
	return r.table.scratchError(err)
}

func (r *runReader) loadTags(w *worker, c *chainReader) error {
	block, err := r.fetch(c, r.table.tagColumn(), &w.bytes)
	if err == nil {
		c.block.rows = countOf(block, 0)
		unpackTags(&c.tags, block[countsSize:], c.block.rows, &w.tagParts)
	}
	return err
}

func (r *runReader) load(w *worker, c *chainReader, leaf int) error {
	isCompressed, buffer := r.table.compresses(r.run, leaf), &c.memory
	if isCompressed {
		buffer = &w.bytes
	}
	block, err := r.fetch(c, leaf, buffer)
	if err == nil && isCompressed {
		size, _ := s2.DecodedLen(block) // Decode has the same error.
		block, err = s2.Decode(refit(&c.memory, size), block)
	}
	if err == nil && !c.block.open(block, r.table.shapes[leaf]) {
		return errDamaged
	}
	return err
}

// fetch returns a chain's next block as it is stored.
func (r *runReader) fetch(c *chainReader, leaf int, buffer *[]byte) ([]byte, error) {
	at := c.next
	if at.size < headerSize || at.size > 2*r.run.largest || at.offset < 0 || at.offset > r.run.size.Load()-at.size {
		return nil, errDamaged
	}
	resize := column.Resize[byte]
	if buffer == &c.memory {
		resize = refit[byte]
	}
	stored := resize(buffer, int(at.size))
	if _, err := r.run.file.ReadAt(stored, at.offset); err != nil {
		return nil, err
	}
	if binary.LittleEndian.Uint32(stored[linkSize:]) != checksum(stored[headerSize:], leaf, c.number) {
		return nil, errDamaged
	}
	c.next = extentOnDisk{at.offset + int64(binary.LittleEndian.Uint64(stored)), int64(binary.LittleEndian.Uint32(stored[8:]))}
	if c.number++; c.number == r.run.chains[leaf].blocks && c.next != (extentOnDisk{offset: at.offset}) {
		return nil, errDamaged
	}
	return stored[headerSize:], nil
}
