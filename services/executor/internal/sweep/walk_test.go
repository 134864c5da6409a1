package sweep_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/executor/internal/sweep"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage/local"
	"github.com/serac-lakehouse/serac/services/internal/laketest"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

func TestAWalkIsUsedAgainOnlyIfEveryByteBehindItIsTheSame(t *testing.T) {
	type scene struct {
		*laketest.Lake
		events *laketest.Table
		first  *sweep.Sweep
	}
	manifest := func(s scene) string { return s.events.Manifests()[0].FilePath() }
	for name, test := range map[string]struct {
		change  func(scene)
		resumed bool
		refusal string
	}{
		"nothing":         {change: func(scene) {}, resumed: true},
		"a commit":        {change: func(s scene) { s.events.AppendFiles(1, 1) }},
		"more kept":       {change: func(s scene) { s.first.Live.Add(s.events.Location() + "/orphan") }},
		"data gone":       {change: func(s scene) { s.Remove(s.events.DataFiles()[0].FilePath()) }, refusal: "the listing lacks 1 file"},
		"manifest gone":   {change: func(s scene) { s.Remove(manifest(s)) }, refusal: "read a manifest"},
		"manifest spoilt": {change: func(s scene) { s.Put(manifest(s), bytes.Repeat([]byte("x"), len(s.Get(manifest(s))))) }, refusal: "is corrupt"},
		"list spoilt":     {change: func(s scene) { s.Put(s.events.Load().CurrentSnapshot().ManifestList, nil) }, refusal: "is corrupt"},
	} {
		t.Run(name, func(t *testing.T) {
			fixture := laketest.New(t)
			events := fixture.CreateTable("db.events", laketest.Options{})
			events.AppendFiles(2, 1)
			orphan := events.Location() + "/orphan"
			fixture.Put(orphan, []byte("x"))
			var recent catalog.Recent
			var found []reach.Path
			run := func(earlier *sweep.Walk) (*sweep.Sweep, error) {
				loaded, err := recent.ReadMetadata(t.Context(), local.Store{}, catalog.Name{}, events.Load().MetadataLocation())
				require.NoError(t, err)
				found = nil
				pass := &sweep.Sweep{
					Table: &loaded.Table, Roots: sweep.RootsOf(&loaded.Table, policy.Orphans{}), Walk: earlier,
					Unreachable: func(file sweep.File) { found = append(found, reach.Parse(file.Location)) },
				}
				return pass, pass.Run(t.Context())
			}
			first, err := run(nil)
			require.NoError(t, err)
			test.change(scene{fixture, events, first})

			second, err := run(first.Walk)

			if test.refusal != "" {
				require.ErrorContains(t, err, test.refusal)
				return
			}
			require.NoError(t, err)
			require.Equal(t, test.resumed, second.Walk == first.Walk)
			require.Equal(t, []reach.Path{reach.Parse(orphan)}, found)
		})
	}
}
