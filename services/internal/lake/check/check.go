// Package check finds the files that a table's snapshots name and storage does not hold intact.
//
// It only reads. A failure to reach storage is an error and never damage. It judges the metadata that it is given, so
// a caller that finds damage must ask whether those snapshots were expired meanwhile.
package check

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/apache/iceberg-go/table"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
)

// Table checks the files of every snapshot, and with deep their footers too. The caller fills in the table's name.
func Table(ctx context.Context, source *catalog.Table, deep bool) (*seracv1.CheckTableResponse, error) {
	if source.MetadataLocation != "" {
		var err error
		if source, err = source.Complete(ctx); err != nil {
			return nil, err
		}
	}
	current, snapshots := source.Metadata.CurrentSnapshot(), slices.Clone(source.Metadata.Snapshots())
	slices.Reverse(snapshots)
	slices.SortStableFunc(snapshots, func(a, b table.Snapshot) int {
		return cmp.Or(cmp.Compare(b.SequenceNumber, a.SequenceNumber), cmp.Compare(b.TimestampMs, a.TimestampMs))
	})
	found := newSurvey(source, snapshots, deep)
	found.statistics = statistics(source.Metadata)
	if err := found.run(ctx, current); err != nil {
		return nil, err
	}
	result := &seracv1.CheckTableResponse{
		Snapshots: int64(len(snapshots)), Files: int64(len(found.ids)), Bytes: found.tally.bytes, FootersUnread: found.tally.footersUnread,
		Damage: found.damage(), DamagedFiles: int64(len(found.tally.damaged)),
	}
	intact := found.intact()
	for _, isIntact := range intact {
		if !isIntact {
			result.DamagedSnapshots++
		}
	}
	if current != nil {
		result.Current = reach.Describe(current)
	}
	// The bound ends a walk of parents that form a circle.
	for ancestor, steps := current, 0; ancestor != nil && steps < len(snapshots); steps++ {
		if intact[ancestor.SnapshotID] {
			result.NewestIntact = reach.Describe(ancestor)
			break
		}
		if ancestor.ParentSnapshotID == nil {
			break
		}
		ancestor = source.Metadata.SnapshotByID(*ancestor.ParentSnapshotID)
	}
	return result, nil
}

// Snapshot returns the damage that would fail a reader of one snapshot, up to 1,000 files. No reader needs statistics.
func Snapshot(ctx context.Context, source *catalog.Table, snapshot *table.Snapshot) ([]*seracv1.Damage, error) {
	found := newSurvey(source, []table.Snapshot{*snapshot}, false)
	if err := found.run(ctx, snapshot); err != nil {
		return nil, err
	}
	return found.damage(), nil
}

// statistics adds the formats, which the metadata does not state.
func statistics(metadata table.Metadata) map[int64][]reach.File {
	isPuffin := map[string]bool{}
	for file := range metadata.Statistics() {
		isPuffin[file.StatisticsPath] = true
	}
	bySnapshot := reach.Statistics(metadata)
	for _, files := range bySnapshot {
		for i, file := range files {
			if isPuffin[file.Location] {
				files[i].Format = formatPuffin
			} else if strings.HasSuffix(file.Location, ".parquet") {
				files[i].Format = formatParquet
			}
		}
	}
	return bySnapshot
}
