package transcode

import (
	"github.com/serac-lakehouse/serac/services/executor/internal/page/decode"
	"github.com/serac-lakehouse/serac/services/executor/internal/page/encode"
)

const (
	// pageOverhead is about what a page's entry in the page index takes.
	pageOverhead = 40
	// tolerance is how much larger a column may come out for being copied.
	tolerance = 1.05
)

// smallPages decides whether a column's pages are worth copying. Small ones compress worse than full ones, by an
// amount that depends on the data, so they are recoded until a full page has shown what that gains.
type smallPages struct {
	stored, uncompressed int64
	decided, copy        bool
}

func (s *smallPages) worthCopying(page *decode.Page, writer *encode.Writer) bool {
	if page.Entries >= writer.PageRows/2 || page.Uncompressed >= writer.PageSize/2 {
		return writer.IsPlain()
	}
	s.stored += page.Extent.Length + pageOverhead
	s.uncompressed += int64(page.Uncompressed)
	if !s.decided && writer.PlainRatio() > 0 {
		s.decided, s.copy = true, float64(s.stored) <= tolerance*writer.PlainRatio()*float64(s.uncompressed)
	}
	return s.copy && writer.IsPlain()
}
