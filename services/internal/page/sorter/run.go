package sorter

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"sync/atomic"
	"unsafe"

	"github.com/klauspost/compress/s2"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
)

// run is rows in order, in a scratch file. They are cut into frames, and each column is a chain of its blocks, so that
// it is written and read without waiting for the others.
type run struct {
	file   *os.File
	size   atomic.Int64
	chains []chain
	// level is the number of merges that the rows have been through.
	level int
	// isCompressed says that the blocks of byte arrays are, and unpacked is what the size would be otherwise.
	isCompressed bool
	unpacked     atomic.Int64
	// largest is the most memory that a frame takes as it is read, and largestTags the most that its tags do.
	largest, largestTags int64
}

// chain is where a column's blocks are. Each follows a header: the distance to the next, the size of that, and its own checksum.
type chain struct {
	first  extentOnDisk
	last   int64
	blocks int
}

type extentOnDisk struct{ offset, size int64 }

const (
	linkSize   = 8 + 4
	headerSize = linkSize + 4
)

var errDamaged = errors.New("a spilled block is not as it was written")

func putLink(header []byte, distance int64, size int) {
	binary.LittleEndian.PutUint64(header, uint64(distance))
	binary.LittleEndian.PutUint32(header[8:], uint32(size))
}

// checksum makes a block fail anywhere but in its own place, and so covers the link to it too.
func checksum(block []byte, leaf, number int) uint32 {
	return crc32.Update(uint32(number)*0x9e3779b1+uint32(leaf), crc32.IEEETable, block)
}

func (r *run) close() { _ = r.file.Close() } // That removes it, and nobody wants its content any more.

func (t *table) compresses(r *run, leaf int) bool {
	return r.isCompressed && leaf != t.tagColumn() && !isNumber(t.shapes[leaf].Width)
}

// extend adds a step's rows to a run, in frames of about a weight.
func (t *table) extend(ctx context.Context, r *run, step *Step, weight int64) error {
	var frames [][]uint32
	for from := 0; from < len(step.order); from += len(frames[len(frames)-1]) {
		frames = append(frames, step.order[from:from+rowsWithin(step.weights[from:], weight)])
	}
	memory := make([]atomic.Int64, len(frames))
	err := t.each(ctx, len(t.shapes), func(w *worker, leaf int) error {
		rows, err := step.join(w, leaf)
		if err == nil && step.isCold {
			rows.warm()
		}
		for done := 0; done < len(frames) && err == nil; {
			var count int
			count, err = t.writeBlocks(w, r, leaf, rows, frames[done:], memory[done:])
			done += count
		}
		return err
	})
	for i := range memory {
		r.largest = max(r.largest, memory[i].Load())
	}
	t.Tidy()
	return err
}

// writeBlocks stores a column of the first few frames at once, and returns their number.
func (t *table) writeBlocks(w *worker, r *run, leaf int, rows *store, frames [][]uint32, memory []atomic.Int64) (count int, err error) {
	chain, out := &r.chains[leaf], w.bytes[:0]
	var firstSize, last int
	for ; count < len(frames) && int64(len(out)) < t.writeSize(); count++ {
		batch, at := rows.take(w, frames[count]), len(out)
		out = t.appendBlock(append(out, make([]byte, headerSize)...), w, batch, leaf)
		held := len(out) - at + len(batch.Def) + len(batch.Rep)
		if r.unpacked.Add(int64(len(out) - at)); leaf == t.tagColumn() {
			held = max(held, batch.Footprint())
			r.largestTags = max(r.largestTags, int64(held))
		} else if block := out[at+headerSize:]; t.compresses(r, leaf) {
			// The batch is in the block by now, so its memory is free.
			out = append(out[:at+headerSize], s2.Encode(column.Resize(&batch.Values.Data, s2.MaxEncodedLen(len(block))), block)...)
		}
		memory[count].Add(int64(held + held/8 + int(unsafe.Sizeof(chainReader{}))))
		binary.LittleEndian.PutUint32(out[at+linkSize:], checksum(out[at+headerSize:], leaf, chain.blocks+count))
		if at == 0 {
			firstSize = len(out)
		} else {
			putLink(out[last:], int64(at-last), len(out)-at)
		}
		last = at
	}
	offset := r.size.Add(int64(len(out))) - int64(len(out))
	if _, err = r.file.WriteAt(out, offset); chain.blocks == 0 {
		chain.first = extentOnDisk{offset, int64(firstSize)}
	} else if err == nil {
		putLink(out, offset-chain.last, firstSize)
		_, err = r.file.WriteAt(out[:linkSize], chain.last)
	}
	chain.last, chain.blocks, w.bytes = offset+int64(last), chain.blocks+count, out
	return count, t.scratchError(err)
}
