package plan

import (
	"cmp"

	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// Band is the range of file sizes that compaction leaves alone.
type Band struct {
	Min, Target, Max int64
}

// BandOf resolves a table's band. As in Spark, it runs from 75% to 180% of the target unless the policy says otherwise.
func BandOf(inv *inventory.Inventory, options policy.Compact) (Band, error) {
	target, err := targetSize(inv, options.TargetFileSize, "write.target-file-size-bytes", 512<<20)
	if err != nil {
		return Band{}, err
	}
	band := Band{Min: cmp.Or(options.MinFileSize, target-target/4), Target: target, Max: cmp.Or(options.MaxFileSize, target+target/5*4)}
	if band.Min >= target || band.Max <= target {
		return Band{}, fault.New(fault.Usage, "the target file size, %s, must lie between compact.min-file-size (%s) and compact.max-file-size (%s)",
			words.Size(target), words.Size(band.Min), words.Size(band.Max))
	}
	return band, nil
}

// Small reports whether a file is under the band.
func (b Band) Small(file *inventory.File) bool { return file.Size < b.Min }

// Oversized reports whether a file is over the band, and has rows enough to split.
func (b Band) Oversized(file *inventory.File) bool { return file.Size > b.Max && file.Rows > 1 }

// LastFileLimit is how large a group's last output may grow. Any remainder that would be small on its own fits into
// it, so with the default band no output qualifies as an input again.
func (b Band) LastFileLimit() int64 { return min(b.Target+b.Min, b.Max-(b.Max-b.Target)/16) }

// Outputs predicts how many files this many bytes become.
func (b Band) Outputs(bytes int64) int64 {
	return 1 + (max(0, bytes-b.LastFileLimit())+b.Target-1)/b.Target
}

// Improves reports whether replacing the inputs with the outputs brings file sizes closer to the band.
func (b Band) Improves(inputs, outputs []*inventory.File) bool {
	misfits := func(files []*inventory.File) (count int) {
		for _, file := range files {
			if b.Small(file) || b.Oversized(file) {
				count++
			}
		}
		return count
	}
	return len(outputs) < len(inputs) || misfits(outputs) < misfits(inputs)
}
