package encode

import (
	"errors"
	"slices"

	"github.com/serac-lakehouse/serac/services/internal/page/codec"
	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/format"
	"github.com/serac-lakehouse/serac/services/internal/page/zframe"
)

// maxQueued is the number of pages that a goroutine may have with others to compress.
const maxQueued = 3

// Relay lets goroutines that have run out of columns compress pages for those that have not, so that a table with
// one large column still keeps all cores busy. It is unbuffered: a page is handed over only to one that is waiting.
type Relay chan *sealedPage

// Scratch is the working memory of one goroutine, which it lends to each Writer that it calls.
// It must Flush one Writer before it moves to the next.
type Scratch struct {
	// quick is nil when there is no choice of compressor.
	compress, quick codec.Compressor
	frames          zframe.Encoder
	// spare takes the other result of a trial.
	spare []byte
	relay Relay
	// queue has the pages that are sealed but not yet stored, in order.
	queue, free []*sealedPage

	header  []byte
	widened []byte
	seen    []uint8
	codes   []uint32
	values  column.Values
}

// NewScratch prepares for writers with the given compression.
func NewScratch(setting codec.Setting, relay Relay) (*Scratch, error) {
	compress, err := codec.NewCompressor(setting)
	quick, quickErr := codec.NewQuickCompressor(setting)
	return &Scratch{compress: compress, quick: quick, relay: relay}, errors.Join(err, quickErr)
}

// Help compresses the pages of others until done is closed.
func (s *Scratch) Help(done <-chan struct{}) {
	for {
		select {
		case page := <-s.relay:
			s.compressPage(page)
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
	// isSample says that the page is full, and so shows how well its kind compresses.
	isSample bool
	effort   effort
	// valuesAt is where the values begin in the body. Their width is 0 for byte arrays, or packed.
	valuesAt, width int
	// standardSize and sufficient are the results of a trial.
	standardSize int
	sufficient   effort
	compressed   chan error
}

func (s *Scratch) newPage(header format.PageHeader) *sealedPage {
	if len(s.free) == 0 {
		s.free = append(s.free, &sealedPage{compressed: make(chan error, 1)})
	}
	page := s.free[len(s.free)-1]
	s.free, s.queue = s.free[:len(s.free)-1], append(s.queue, page)
	page.header, page.body, page.isSample, page.effort = header, page.body[:0], false, standard
	page.stats.Reset()
	return page
}

// submit has a page compressed, by another goroutine if one is free and the page is worth the handover.
func (s *Scratch) submit(page *sealedPage) {
	const smallestHandover = 16 << 10
	if page.effort != stored && len(page.body) >= smallestHandover {
		select {
		case s.relay <- page:
			return
		default:
		}
	}
	s.compressPage(page)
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
	seen, distinct, count := s.seen[:dictionarySize], column.Resize(&s.codes, min(len(codes), dictionarySize)+1), 0
	if dictionarySize > len(codes)/2 {
		for _, code := range codes {
			distinct[count] = code
			count += int(1 - seen[code])
			seen[code] = 1
		}
		for _, code := range distinct[:count] {
			seen[code] = 0
		}
		return distinct[:count]
	}
	// A small dictionary is quicker to go through afterwards, and often all of it is seen early.
	for some := range slices.Chunk(codes, max(4*dictionarySize, 256)) {
		for _, code := range some {
			seen[code] = 1
		}
		if column.Count(seen, 0) == 0 {
			break
		}
	}
	for code, isSeen := range seen {
		distinct[count] = uint32(code)
		count += int(isSeen)
	}
	clear(seen)
	return distinct[:count]
}
