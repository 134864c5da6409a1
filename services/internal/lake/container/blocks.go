package container

import "slices"

// BlockBytes is about the size of a block before compression, as in Java.
const BlockBytes = 64 << 10

// section is a run of a file's blocks.
type section struct {
	ended [][]byte
	// block holds the records that follow those.
	block   []byte
	records int64
}

// blockWriter compresses full blocks on other cores, while the next are filled.
type blockWriter struct {
	header   []byte
	sync     [16]byte
	sections []*section
	pending  []pendingBlock
	// size is that of all ended blocks.
	size int
}

type pendingBlock struct {
	of         *section
	plain      []byte
	compressed chan []byte
}

func (b *blockWriter) section(index int) *section {
	for len(b.sections) <= index {
		b.sections = append(b.sections, &section{})
	}
	return b.sections[index]
}

// end closes a section's block. Sections tend to fill together, so with more of them more blocks may wait.
func (b *blockWriter) end(full *section) {
	var spare []byte
	if len(b.pending) > len(b.sections)/2 {
		spare = b.collect()
	}
	next, records := pendingBlock{of: full, plain: full.block, compressed: make(chan []byte, 1)}, full.records
	go func() { next.compressed <- appendBlock(nil, records, deflate(next.plain), b.sync) }()
	b.pending, full.block, full.records = append(b.pending, next), slices.Grow(spare[:0], len(full.block)), 0
}

// collect waits for the oldest pending block, and returns its buffer.
func (b *blockWriter) collect() []byte {
	oldest := b.pending[0]
	compressed := <-oldest.compressed
	b.pending, b.size, oldest.of.ended = b.pending[1:], b.size+len(compressed), append(oldest.of.ended, compressed)
	return oldest.plain
}

func (b *blockWriter) collectAll() {
	for len(b.pending) > 0 {
		b.collect()
	}
}

// content lets small sections share a block, since each block starts its compression afresh.
func (b *blockWriter) content() []byte {
	b.collectAll()
	for i, current := range b.sections {
		switch isLast := i+1 == len(b.sections); {
		case current.records == 0:
		case isLast || len(b.sections[i+1].ended) > 0 || len(current.block) >= BlockBytes:
			b.end(current)
		default:
			next := b.sections[i+1]
			next.block, next.records = append(current.block, next.block...), current.records+next.records
			current.block, current.records = nil, 0
		}
	}
	b.collectAll()
	parts := [][]byte{b.header}
	for _, current := range b.sections {
		parts = append(parts, current.ended...)
	}
	return slices.Concat(parts...)
}
