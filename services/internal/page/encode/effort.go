package encode

import (
	"hash/crc32"
	"math"

	"github.com/serac-lakehouse/serac/services/internal/page/zframe"
)

const (
	// Trials grow rarer while they agree.
	fewestPagesPerTrial, mostPagesPerTrial = 8, 64
	// maxLoss is how much larger a column may be for being compressed more quickly.
	maxLoss = 0.02
	// minGain is how much smaller a slower effort must make a column, when a faster one does as well as standard.
	minGain = 0.1
	// maxDrift is how far from the last trial's a page's ratio may be before another is held.
	maxDrift    = 0.05
	excerptSize = 32 << 10

	// packed stands for the width of values that are bit-packed.
	packed = -1
)

// effort is how a page is compressed. Compressing is most of a rewrite's cost, so a column is spared whatever work
// has lately gained nothing on it. They are in order of speed, and zframe describes the first ones.
type effort int

const (
	stored effort = iota
	narrow
	huffman
	seams
	// quick is zstd's first level, which searches half as hard as its default and on much text finds no less.
	quick
	standard
	// trial finds the fastest that does about as well as standard.
	trial
	// excerpt holds a trial on the start of a page that is the only one of its kind, as a dictionary is.
	excerpt
)

// efforts chooses the effort for one kind of a column's pages.
type efforts struct {
	sufficient effort
	// ratio is the share of its size that the last trial's page compressed to.
	ratio                     float64
	untilTrial, pagesPerTrial int
}

func (e *efforts) next(isFull bool) effort {
	if e.pagesPerTrial == 0 {
		e.sufficient, e.pagesPerTrial = standard, fewestPagesPerTrial
	}
	switch {
	case !isFull:
	case e.untilTrial == 0:
		e.untilTrial = e.pagesPerTrial
		return trial
	default:
		e.untilTrial--
	}
	return e.sufficient
}

func (e *efforts) learn(page *sealedPage, ratio float64) {
	const noise, soon = 0.003, 2
	switch {
	case page.effort != trial:
		if math.Abs(ratio-e.ratio) > maxDrift*e.ratio+noise && e.sufficient != standard {
			e.untilTrial = min(e.untilTrial, soon)
		}
		return
	// A stored page's size shows no drift, so its trials stay close together. They cost little.
	case page.sufficient != e.sufficient || page.sufficient == stored:
		e.pagesPerTrial = 2 * fewestPagesPerTrial
	default:
		e.pagesPerTrial = mostPagesPerTrial
	}
	e.sufficient, e.ratio = page.sufficient, ratio
}

func (w *Writer) effortsFor(page *sealedPage) *efforts {
	if page.header.Encoding.UsesDictionary() {
		return &w.codeEfforts
	}
	return &w.plainEfforts
}

// learn notes how well a page compressed.
func (w *Writer) learn(page *sealedPage) {
	w.encoded, w.compressed = w.encoded+int64(page.header.Uncompressed), w.compressed+int64(page.header.Compressed)
	if !page.isSample {
		return
	}
	size := float64(page.header.Uncompressed)
	w.effortsFor(page).learn(page, float64(page.header.Compressed)/size)
	// Copying is weighed against the standard level, which is what other writers would achieve.
	if page.effort >= standard && !page.header.Encoding.UsesDictionary() {
		w.plainRatio = float64(page.standardSize) / size
	}
}

func (s *Scratch) compressPage(page *sealedPage) {
	var err error
	if page.effort == excerpt {
		whole := page.body
		page.body = whole[:excerptSize]
		err = s.holdTrial(page)
		page.body, page.effort = whole, page.sufficient
	}
	if page.effort == trial {
		err = s.holdTrial(page)
	} else if err == nil {
		page.stored, err = s.compressAs(page.effort, page, page.stored)
		page.standardSize = len(page.stored)
	}
	header := &page.header
	header.Uncompressed, header.Compressed, header.CRC = len(page.body), len(page.stored), crc32.ChecksumIEEE(page.stored)
	page.compressed <- err
}

// holdTrial keeps the smallest result.
func (s *Scratch) holdTrial(page *sealedPage) (err error) {
	const frameOverhead = 32
	if page.stored, err = s.compressAs(standard, page, page.stored); err != nil {
		return err
	}
	page.standardSize, page.sufficient = len(page.stored), standard
	enough := (1+maxLoss)*float64(page.standardSize) + frameOverhead
	for faster := stored; faster < standard; faster++ {
		if !page.isWorthTrying(faster) {
			continue
		}
		if s.spare, err = s.compressAs(faster, page, s.spare); err != nil {
			return err
		}
		if size := float64(len(s.spare)); size <= enough {
			page.sufficient, enough = faster, (1-minGain)*size
		}
		if len(s.spare) < len(page.stored) {
			page.stored, s.spare = s.spare, page.stored
		}
	}
	return nil
}

func (p *sealedPage) isWorthTrying(candidate effort) bool {
	switch candidate {
	case narrow:
		return p.width == 8
	case seams:
		return p.width != packed
	case quick: // It seldom gains enough on a faster one that does as well as standard.
		return p.sufficient == standard
	default:
		return true
	}
}

// compressAs leaves the levels of a version 2 page uncompressed, as the format has it.
func (s *Scratch) compressAs(chosen effort, page *sealedPage, buffer []byte) ([]byte, error) {
	levels := page.header.RepSize + page.header.DefSize
	dst, src := buffer[:0], page.body[levels:]
	dst = append(dst, page.body[:levels]...)
	switch chosen {
	case stored:
		return zframe.AppendStored(dst, src), nil
	case huffman:
		return s.frames.AppendHuffman(dst, src), nil
	case narrow:
		if frame, ok := s.frames.AppendNarrow(dst, src, page.valuesAt-levels); ok {
			return frame, nil
		}
		fallthrough
	case seams:
		return s.frames.AppendSeams(dst, src, page.valuesAt-levels, page.width), nil
	case quick:
		return s.quick(dst, src)
	default:
		return s.compress(dst, src)
	}
}
