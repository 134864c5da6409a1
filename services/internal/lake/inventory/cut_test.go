package inventory_test

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
	"github.com/twmb/avro/ocf"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage/local"
	"github.com/serac-lakehouse/serac/services/internal/laketest"
)

// relist writes a manifest list again, delete manifests last, with only its first entries. They are padded until
// they fill a block of the given size.
func relist(t *testing.T, whole []byte, entries, blockBytes int, asJava bool) []byte {
	reader, err := ocf.NewReader(bytes.NewReader(whole))
	require.NoError(t, err)
	var records []map[string]any
	for {
		var record map[string]any
		err := reader.Decode(&record)
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(t, err)
		records = append(records, record)
	}
	slices.SortStableFunc(records, func(a, b map[string]any) int { return int(a["content"].(int32) - b["content"].(int32)) })
	header := map[string][]byte{"format-version": []byte("2")}
	if asJava {
		header["iceberg.schema"] = []byte("{}")
	}
	var list bytes.Buffer
	writer, err := ocf.NewWriter(&list, reader.Schema(), ocf.WithMetadata(header), ocf.WithSchema(string(reader.Metadata()["avro.schema"])), ocf.WithBlockBytes(1<<20))
	require.NoError(t, err)
	for _, record := range records[:entries] {
		record["partitions"] = []any{map[string]any{"contains_null": false, "contains_nan": nil, "lower_bound": nil, "upper_bound": make([]byte, blockBytes/entries)}}
		require.NoError(t, writer.Encode(record))
	}
	require.NoError(t, writer.Close())
	return list.Bytes()
}

// edited is metadata with another head.
type edited struct {
	table.Metadata
	head *table.Snapshot
}

func (e edited) CurrentSnapshot() *table.Snapshot { return e.head }

func TestAListCutAtTheEndOfABlockIsRefusedAndASloppySummaryIsNot(t *testing.T) {
	fixture := laketest.New(t)
	events := fixture.CreateTable("db.events", laketest.Options{})
	events.AppendFiles(1, 3)
	events.Delete(1)
	events.AppendFiles(1, 3)
	events.AppendFiles(1, 3)
	metadata := events.Load().Metadata()
	whole := fixture.Get(metadata.CurrentSnapshot().ManifestList)
	const all, noDeletes, full, short = 4, 3, 64_000, 30_000
	totals := func(data, deletes string) func(*table.Snapshot) {
		return func(head *table.Snapshot) {
			head.Summary.Properties["total-data-files"], head.Summary.Properties["total-delete-files"] = data, deletes
		}
	}
	type changes = []func(*table.Snapshot)
	noSummary := func(head *table.Snapshot) { head.Summary = nil }
	noParent := func(head *table.Snapshot) { head.ParentSnapshotID = new(int64(1)) }
	deletion := func(head *table.Snapshot) { head.Summary.Operation = table.OpDelete }
	for name, test := range map[string]struct {
		entries, blockBytes int
		java                bool
		changes             changes
		// commit and walk say which of them may rely on the list.
		commit, walk bool
	}{
		"whole":                          {entries: all, blockBytes: full, commit: true, walk: true},
		"only the header":                {},
		"data manifests lost":            {entries: 2, blockBytes: short},
		"delete manifests lost":          {entries: noDeletes, blockBytes: short},
		"Java's, cut":                    {entries: noDeletes, blockBytes: full, java: true},
		"cut, and the parent expired":    {entries: noDeletes, blockBytes: full, changes: changes{noParent}},
		"cut, after a deletion":          {entries: noDeletes, blockBytes: full, changes: changes{deletion}},
		"cut, with no totals":            {entries: noDeletes, blockBytes: full, changes: changes{totals("", "")}},
		"cut, with no summary":           {entries: 2, blockBytes: full, changes: changes{noSummary}},
		"cut, with totals too low":       {entries: noDeletes, blockBytes: full, changes: changes{totals("1", "0")}},
		"cut, with totals too high":      {entries: noDeletes, blockBytes: full, changes: changes{totals("9", "9")}},
		"no totals":                      {entries: all, blockBytes: full, changes: changes{totals("", "")}, commit: true, walk: true},
		"no summary and no parent":       {entries: all, blockBytes: full, changes: changes{noSummary, noParent}, commit: true, walk: true},
		"totals too low":                 {entries: all, blockBytes: full, changes: changes{totals("1", "0")}, commit: true, walk: true},
		"totals too high":                {entries: all, blockBytes: full, changes: changes{totals("9", "9")}, commit: true},
		"totals too high, a short list":  {entries: all, changes: changes{totals("9", "9"), noParent}, commit: true, walk: true},
		"totals too high, Java's":        {entries: all, blockBytes: short, java: true, changes: changes{totals("9", "9"), noParent}, commit: true, walk: true},
		"emptied with no record of that": {changes: changes{totals("", ""), deletion}, commit: true, walk: true},
	} {
		t.Run(name, func(t *testing.T) {
			head := *metadata.CurrentSnapshot()
			head.ManifestList += strings.ReplaceAll(name, " ", "-")
			head.Summary = &table.Summary{Operation: head.Summary.Operation, Properties: maps.Clone(head.Summary.Properties)}
			for _, change := range test.changes {
				change(&head)
			}
			fixture.Put(head.ManifestList, relist(t, whole, test.entries, test.blockBytes, test.java))

			_, loadErr := inventory.Load(t.Context(), &catalog.Table{Metadata: edited{metadata, &head}, Store: local.Store{}}, table.MainBranch, nil)
			_, walkErr := reach.NewReader(local.Store{}, metadata).List(t.Context(), &head)

			for _, outcome := range []struct {
				err      error
				accepted bool
			}{{loadErr, test.commit}, {walkErr, test.walk}} {
				if outcome.accepted {
					require.NoError(t, outcome.err)
				} else {
					require.ErrorContains(t, outcome.err, head.ManifestList+" is corrupt: it lists")
				}
			}
		})
	}
}

func TestACutListIsFoundAfterAnEngineHasBuiltOnIt(t *testing.T) {
	fixture := laketest.New(t)
	events := fixture.CreateTable("db.events", laketest.Options{})
	var lists []string
	for range 5 {
		events.AppendFiles(1, 3)
		lists = append(lists, events.Load().Metadata().CurrentSnapshot().ManifestList)
	}
	metadata := events.Load().Metadata()
	check := func() []error {
		_, loadErr := inventory.Load(t.Context(), &catalog.Table{Metadata: metadata, Store: local.Store{}}, table.MainBranch, nil)
		_, walkErr := reach.NewReader(local.Store{}, metadata).List(t.Context(), metadata.CurrentSnapshot())
		return []error{loadErr, walkErr}
	}
	loseOne := func(list, blockBytes int) {
		fixture.Put(lists[list], relist(t, fixture.Get(lists[list]), list, blockBytes, true))
	}

	loseOne(3, 0)
	loseOne(4, 0)
	require.Equal(t, []error{nil, nil}, check(), "with no cut in sight, it is a miscount")

	loseOne(2, 64_000)
	for _, err := range check() {
		require.ErrorContains(t, err, lists[2]+" is corrupt: it lists")
	}
}

func TestAManifestsLengthCountsOnlyWhereItsEntriesProveNothing(t *testing.T) {
	const length, shorter = 100, 90
	for name, test := range map[string]struct {
		counts    reach.Counts
		live, all int64
		whole     bool
	}{
		"as listed":             {reach.CountsOf[int64](1, 2, 0), 3, 3, true},
		"tombstones as listed":  {reach.CountsOf[int64](0, 0, 2), 0, 2, true},
		"fewer than listed":     {reach.CountsOf[int64](1, 2, 0), 2, 2, false},
		"more than listed":      {reach.CountsOf[int64](1, 0, 0), 2, 2, false},
		"only the header":       {reach.CountsOf[int64](0, 0, 2), 0, 0, false},
		"counts that are zero":  {reach.CountsOf[int64](0, 0, 0), 0, 1, false},
		"counts that are unset": {reach.CountsOf[int64](-1, -1, -1), 2, 2, false},
	} {
		require.Equal(t, test.whole, test.counts.CheckManifest(length, test.live, test.all, shorter) == nil, name)
	}
}
