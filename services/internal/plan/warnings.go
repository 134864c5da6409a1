package plan

import (
	"fmt"
	"strconv"

	"github.com/apache/iceberg-go/table"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

const (
	// Every commit rewrites the list of snapshots, and every query reads it: this many are over a megabyte.
	manySnapshots = 1000
	// Below this, replaced files are not worth a warning, whatever their share.
	notableBytes = 1 << 30
)

// Burden says how a retention keeps a table large in ways that no maintenance can cure, or is nil.
func (r *Retention) Burden() *seracv1.Problem {
	var current, replaced int64
	var snapshots int
	var longest, heaviest *Pin
	var heaviestBytes int64
	for _, pin := range r.Pins {
		var bytes int64
		for _, snapshot := range pin.Snapshots {
			bytes += summarySize(snapshot, "removed-files-size")
		}
		if replaced, snapshots = replaced+bytes, snapshots+len(pin.Snapshots); pin.Reason == "" {
			current = summarySize(pin.Snapshots[0], "total-files-size")
			continue
		}
		if longest == nil || len(pin.Snapshots) > len(longest.Snapshots) {
			longest = pin
		}
		if heaviest == nil || bytes > heaviestBytes {
			heaviest, heaviestBytes = pin, bytes
		}
	}
	const remedy = "Maintenance cannot change this. Shorten that retention if you can do without it."
	switch {
	case snapshots >= manySnapshots:
		return &seracv1.Problem{Remedy: remedy, Message: fmt.Sprintf("retention keeps %s, which slows every commit and query; %d stay because: %s",
			words.Count(snapshots, "snapshot"), len(longest.Snapshots), longest.Reason)}
	case heaviest != nil && replaced >= notableBytes && replaced > 2*current:
		return &seracv1.Problem{Remedy: remedy, Message: fmt.Sprintf("retention keeps about %s of replaced files beside %s of current ones, mostly because: %s",
			words.Size(replaced), words.Size(current), heaviest.Reason)}
	default:
		return nil
	}
}

// Warnings are what a user should know before an expiry under this retention.
func (r *Retention) Warnings() (warnings []*seracv1.Problem) {
	if burden := r.Burden(); burden != nil {
		warnings = append(warnings, burden)
	}
	if r.Count == 1 {
		warnings = append(warnings, &seracv1.Problem{
			Message: "with one snapshot retained, there may be none to roll back to, and a query that began before the last commit can lose its files",
			Remedy:  "Set expire.retain-last to 2 or more, and keep delete.delay longer than your longest query.",
		})
	}
	return warnings
}

func summarySize(snapshot table.Snapshot, key string) (size int64) {
	if snapshot.Summary != nil {
		size, _ = strconv.ParseInt(snapshot.Summary.Properties[key], 10, 64) // An absent size is zero.
	}
	return size
}
