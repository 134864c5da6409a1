package sweep

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/serac-lakehouse/serac/services/internal/lake/ownership"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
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
	committed := map[[2]string]int64{}
	for _, snapshot := range s.Table.Metadata.Snapshots() {
		if snapshot.Summary != nil {
			summary := snapshot.Summary.Properties
			sink := [2]string{summary["flink.job-id"], summary["flink.operator-id"]}
			checkpoint, _ := strconv.ParseInt(summary["flink.max-committed-checkpoint-id"], 10, 64) // Without one, nothing is committed.
			committed[sink] = max(committed[sink], checkpoint)
		}
	}
	keep := func(location string) {
		if s.Live.Add(location) {
			s.Skips.Add("a Flink checkpoint that is not known to be committed needs them", location)
		}
	}
	for _, location := range s.flinkManifests {
		name := flinkManifestName.FindStringSubmatch(path.Base(location))
		if checkpoint, err := strconv.ParseInt(name[3], 10, 64); err == nil && checkpoint <= committed[[2]string{name[1], name[2]}] {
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
