package simulate

import (
	"math"
	"slices"

	"github.com/serac-lakehouse/serac/services/internal/query/expr"
)

// reader is one query on an ordering. It keeps the last curves, since a model's classes come together.
type reader struct {
	ordering
	probe         *expr.Probe
	own, borrowed curve
}

// shares returns the parts of a class's files and row groups that are read.
func (r *reader) shares(of class) (files, rowGroups float64) {
	if of.model < 0 {
		return 1, 1
	}
	read := &r.own
	if of.borrowed {
		read = &r.borrowed
	}
	if read.probe == nil || read.model != of.model {
		*read = curve{model: of.model, ladder: r.ladders[of.model], probe: r.probe, borrowed: of.borrowed, dimensions: r.dimensions}
	}
	files = read.at(of.size.files / of.partitions)
	return files, min(files, read.at(of.size.rowGroups/of.partitions))
}

// curve is the share of a partition that one query reads, by the number of pieces that it is cut into.
type curve struct {
	ladder
	model      int
	probe      *expr.Probe
	borrowed   bool
	dimensions float64
	// shares has those of the cuts that have been measured.
	shares map[int]float64
}

// measured takes the cut before the first to be the partition in one piece, and the one after the last to be single rows.
func (c *curve) measured(index int) (cells, share float64) {
	if index < 0 {
		return 1, 1
	}
	cut := c.rows
	if index < len(c.cuts) {
		cut = c.cuts[index]
	}
	share, known := c.shares[index]
	if !known {
		zones := cut.own
		if c.borrowed {
			zones = cut.borrowed
		}
		for cell := range cut.cells {
			if c.probe.MayMatch(zones, cell) {
				share++
			}
		}
		if share /= float64(cut.cells); c.shares == nil {
			c.shares = map[int]float64{}
		}
		c.shares[index] = share
	}
	return float64(cut.cells), share
}

// at follows a power law between the cuts. Beyond the finest, what a query reads in excess of its own rows goes on
// shrinking with a cell's side, which is the root of its size on a curve.
func (c *curve) at(pieces float64) float64 {
	if pieces <= 1 || len(c.cuts) == 0 {
		return 1
	}
	next := slices.IndexFunc(c.cuts, func(cut cut) bool { return float64(cut.cells) >= pieces })
	beyond := next < 0
	if beyond {
		next = len(c.cuts) - 1
	}
	fine, fineShare := c.measured(next)
	if fine == pieces || fineShare == 0 {
		return fineShare
	}
	coarse, coarseShare := c.measured(next - 1)
	for earlier := next - 2; beyond && earlier >= -1 && coarse*c.baseline > fine; earlier-- {
		coarse, coarseShare = c.measured(earlier)
	}
	if coarseShare <= fineShare {
		return fineShare
	}
	var own float64
	if beyond {
		if _, own = c.measured(len(c.cuts)); own >= fineShare {
			return fineShare
		}
	}
	share := own + (fineShare-own)*math.Pow(fine/pieces, math.Log((coarseShare-own)/(fineShare-own))/math.Log(fine/coarse))
	if beyond {
		excess := (coarseShare - fineShare) / (math.Pow(fine/coarse, 1/c.dimensions) - 1)
		share = max(share, fineShare-excess*(1-math.Pow(fine/pieces, 1/c.dimensions)), 1/pieces)
	}
	return min(share, 1)
}
