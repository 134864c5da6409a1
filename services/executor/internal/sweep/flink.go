package sweep

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go/table"

	"github.com/serac-lakehouse/serac/services/internal/lake/ownership"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/plan"
)

// A Flink sink writes a manifest at each checkpoint, and commits it later: after a savepoint, any time later.
// Its name is job-operator-subtask-attempt-checkpoint-count, and before Iceberg 1.0 had no operator.
var flinkManifestName = regexp.MustCompile(`^([0-9a-f]{32})-(?:(.+)-)?\d{5,}-\d+-(\d+)-\d{5,}(?:-.+)?\.avro$`)

func isFlinkManifest(location string) bool {
	return strings.HasSuffix(location, ".avro") && flinkManifestName.MatchString(path.Base(location))
}

// keepCheckpoints adds Flink's uncommitted manifests, and the files that they name, to the live set.
func (s *Sweep) keepCheckpoints(ctx context.Context) error {
	if err := s.listCheckpointsElsewhere(ctx); err != nil || len(s.flinkManifests) == 0 {
		return err
	}
	committed := committedCheckpoints(s.Table.Metadata)
	keep := func(location string) {
		if s.Live.Add(location) {
			s.Skips.Add("a Flink checkpoint that is not known to be committed needs them", location)
		}
	}
	for _, location := range s.flinkManifests {
		name := flinkManifestName.FindStringSubmatch(path.Base(location))
		last, hasCommitted := committed[sink{job: name[1], operator: name[2]}]
		if checkpoint, err := strconv.ParseInt(name[3], 10, 64); err == nil && hasCommitted && checkpoint <= last {
			continue
		}
		keep(location)
		// One that is gone was committed a moment ago, and one that is corrupt never can be.
		err := s.reader.Entries(ctx, reach.Manifest{File: reach.File{Location: location}}, func(file reach.File) { keep(file.Location) })
		if err != nil && !reach.IsDamage(err) {
			return err
		}
	}
	return nil
}

type sink struct{ job, operator string }

// committedCheckpoints returns what each sink would find on resuming: its first marker on the way back from the head.
// That need not be its highest, after a rollback or a start without state. We do not know its branch, so the lowest holds.
func committedCheckpoints(metadata table.Metadata) map[sink]int64 {
	committed := map[sink]int64{}
	for _, ref := range plan.RefsOf(metadata) {
		if ref.SnapshotRefType != table.BranchRef {
			continue
		}
		seen := map[sink]bool{}
		for _, snapshot := range table.AncestorsOf(ref.SnapshotID, metadata.SnapshotByID) {
			if snapshot.Summary == nil {
				continue
			}
			summary := snapshot.Summary.Properties
			writer := sink{job: summary["flink.job-id"], operator: summary["flink.operator-id"]}
			checkpoint, err := strconv.ParseInt(summary["flink.max-committed-checkpoint-id"], 10, 64)
			if err != nil || seen[writer] {
				continue
			}
			seen[writer] = true
			if lowest, isKnown := committed[writer]; !isKnown || checkpoint < lowest {
				committed[writer] = checkpoint
			}
		}
	}
	return committed
}

// listCheckpointsElsewhere finds the manifests that lie outside the swept roots, and still name files inside.
func (s *Sweep) listCheckpointsElsewhere(ctx context.Context) error {
	properties := s.Table.Properties()
	location := cmp.Or(properties["flink.manifests.location"], properties["write.metadata.path"])
	if location == "" {
		return nil
	}
	return s.Table.Store.List(ctx, ownership.RootAt(location).Location, func(entry storage.Entry) error {
		if isFlinkManifest(entry.Location()) {
			s.mutex.Lock()
			defer s.mutex.Unlock()
			s.flinkManifests = append(s.flinkManifests, entry.Location())
		}
		return nil
	})
}
