package decode

import (
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/serac-lakehouse/serac/services/internal/page/format"
)

// checkedStream feeds arrow-go, which checks no checksums, the pages that Pages has checked. It is read in order.
type checkedStream struct {
	pages  Pages
	offset int64
	unread []byte
	err    error

	emptyPages, dictionarySize, largestPage int
}

func (s *checkedStream) note(page *Page) {
	if page.Type == format.DictionaryPage {
		const sliceHeader = 24
		s.dictionarySize = page.Uncompressed + sliceHeader*page.Entries
		return
	}
	s.largestPage = max(s.largestPage, page.Compressed+slackFor(page.Compressed)+page.Uncompressed+slackFor(page.Uncompressed))
	if page.Entries == 0 {
		s.emptyPages++
	}
}

func (s *checkedStream) ReadAt(buffer []byte, offset int64) (filled int, err error) {
	if offset != s.offset {
		return 0, fmt.Errorf("arrow-go looks for it at offset %d instead of %d", offset, s.offset)
	}
	for filled < len(buffer) {
		if len(s.unread) == 0 {
			page, err := s.pages.Next()
			if err != nil {
				if !errors.Is(err, io.EOF) {
					s.err = err
				}
				return filled, err
			}
			s.note(&page)
			s.unread = page.Stored
		}
		size := copy(buffer[filled:], s.unread)
		filled, s.offset, s.unread = filled+size, s.offset+int64(size), s.unread[size:]
	}
	return filled, nil
}

var errTooLarge = errors.New("too large")

// limitedAllocator keeps a count in a damaged page from taking the process down. An allocator can only panic.
type limitedAllocator struct {
	memory.Allocator
	limit int
}

// zstdBlock is the room that zstd's assembly needs ahead of it in a frame that states no size, as Java's do not.
const zstdBlock = 128 << 10

// slackFor is the capacity that a large buffer gets beyond its size.
func slackFor(size int) int {
	if size < zstdBlock {
		return 0
	}
	return zstdBlock
}

func (a limitedAllocator) Allocate(size int) []byte { return a.Reallocate(size, nil) }

func (a limitedAllocator) Reallocate(size int, old []byte) []byte {
	if size > a.limit {
		panic(errTooLarge)
	}
	return a.Allocator.Reallocate(size+slackFor(size), old)[:size]
}
