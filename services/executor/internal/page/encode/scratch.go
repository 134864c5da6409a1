package encode

import (
	"hash/crc32"

	"github.com/serac-lakehouse/serac/services/executor/internal/page/codec"
	"github.com/serac-lakehouse/serac/services/executor/internal/page/column"
	"github.com/serac-lakehouse/serac/services/executor/internal/page/format"
)

// maxQueued is the number of pages that a goroutine may have with others to compress.
const maxQueued = 3

// Relay lets goroutines that have run out of columns compress pages for those that have not, so that a table with
// one large column still keeps all cores busy. It is unbuffered: a page is handed over only to one that is waiting.
type Relay chan *sealedPage

// Scratch is the working memory of one goroutine, which it lends to each Writer that it calls.
// It must Flush one Writer before it moves to the next.
type Scratch struct {
	compress codec.Compressor
	relay    Relay
	// queue has the pages that are sealed but not yet stored, in order.
	queue, free []*sealedPage

	header []byte
	seen   []uint8
	codes  []uint32
	values column.Values
}

// NewScratch prepares for writers with the given compression.
func NewScratch(setting codec.Setting, relay Relay) (*Scratch, error) {
	compress, err := codec.NewCompressor(setting)
	return &Scratch{compress: compress, relay: relay}, err
}

// Help compresses the pages of others until done is closed.
func (s *Scratch) Help(done <-chan struct{}) {
	for {
		select {
		case page := <-s.relay:
			page.compress(s.compress)
		case <-done:
			return
		}
	}
}

// sealedPage is a page between encoding and storing.
type sealedPage struct {
	header       format.PageHeader
	stats        column.Stats
	body, stored []byte
	// isSample says that the page shows how well full plain pages compress.
	isSample bool
	// skipsCompression says that the body is only framed, since compressing is not expected to gain anything.
	skipsCompression bool
	compressed       chan error
}

func (s *Scratch) newPage(header format.PageHeader) *sealedPage {
	if len(s.free) == 0 {
		s.free = append(s.free, &sealedPage{compressed: make(chan error, 1)})
	}
	page := s.free[len(s.free)-1]
	s.free, s.queue = s.free[:len(s.free)-1], append(s.queue, page)
	page.header, page.body, page.isSample, page.skipsCompression = header, page.body[:0], false, false
	page.stats.Reset()
	return page
}

// submit has a page compressed, by another goroutine if one is free and the page is worth the handover.
func (s *Scratch) submit(page *sealedPage) {
	const smallestHandover = 16 << 10
	switch {
	case page.skipsCompression:
		page.compress(codec.AppendZstdStored)
	case len(page.body) < smallestHandover:
		page.compress(s.compress)
	default:
		select {
		case s.relay <- page:
		default:
			page.compress(s.compress)
		}
	}
}

func (p *sealedPage) compress(compress codec.Compressor) {
	var err error
	header, levels := &p.header, p.header.RepSize+p.header.DefSize
	p.stored, err = compress(append(p.stored[:0], p.body[:levels]...), p.body[levels:])
	header.Uncompressed, header.Compressed, header.CRC = len(p.body), len(p.stored), crc32.ChecksumIEEE(p.stored)
	p.compressed <- err
}

func (s *Scratch) gather(dictionary *column.Values, codes []uint32) *column.Values {
	s.values.Reset(dictionary.Width)
	s.values.Gather(dictionary, codes)
	return &s.values
}

// distinct returns each of the codes once. It does not branch on whether a code is new, which no CPU can predict.
func (s *Scratch) distinct(codes []uint32, dictionarySize int) []uint32 {
	if len(s.seen) < dictionarySize {
		s.seen = make([]uint8, 2*dictionarySize)
	}
	seen, distinct, count := s.seen, column.Resize(&s.codes, min(len(codes), dictionarySize)), 0
	for _, code := range codes {
		if count == len(distinct) {
			break
		}
		distinct[count] = code
		count += int(1 - seen[code])
		seen[code] = 1
	}
	for _, code := range distinct[:count] {
		seen[code] = 0
	}
	return distinct[:count]
}
