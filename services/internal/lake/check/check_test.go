package check_test

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/check"
	"github.com/serac-lakehouse/serac/services/internal/lake/intercept"
	"github.com/serac-lakehouse/serac/services/internal/laketest"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

type fixture struct {
	*laketest.Table
	t     *testing.T
	files *laketest.Lake
	lake  *intercept.Lake
}

func newFixture(t *testing.T, files *laketest.Lake, options laketest.Options) *fixture {
	f := &fixture{Table: files.CreateTable("db.t", options), t: t, files: files}
	f.lake = &intercept.Lake{Lake: lake.New(map[string]map[string]string{"lake": files.Properties()})}
	t.Cleanup(func() { require.NoError(t, f.lake.Close()) })
	return f
}

func onEveryStore(t *testing.T, test func(t *testing.T, f *fixture)) {
	laketest.OnEveryStore(t, func(t *testing.T, files *laketest.Lake) { test(t, newFixture(t, files, laketest.Options{})) })
}

func (f *fixture) source() *catalog.Table {
	source, err := f.lake.Catalog(f.t.Context(), "lake")
	require.NoError(f.t, err)
	loaded, err := source.Load(f.t.Context(), catalog.Name{Namespace: []string{"db"}, Table: "t"})
	require.NoError(f.t, err)
	return loaded
}

func (f *fixture) check(deep bool) *seracv1.CheckTableResponse {
	f.t.Helper()
	result, err := check.Table(f.t.Context(), f.source(), deep)
	require.NoError(f.t, err)
	return result
}

func (f *fixture) head() *table.Snapshot { return f.Load().CurrentSnapshot() }

// commit adds files and returns the new snapshot's id.
func (f *fixture) commit(files ...iceberg.DataFile) int64 {
	f.Change(func(tx *table.Transaction) error { return tx.AddDataFiles(f.t.Context(), files, nil) })
	return f.head().SnapshotID
}

func (f *fixture) appendFile() (location string, snapshotID int64) {
	files := f.WriteFiles(f.NewRows(3))
	return files[0].FilePath(), f.commit(files...)
}

// name describes files of one byte and one row, and writes none.
func (f *fixture) name(format iceberg.FileFormat, pattern string, count int) (files []iceberg.DataFile) {
	spec := f.Load().Spec()
	for i := range count {
		builder, err := iceberg.NewDataFileBuilder(spec, iceberg.EntryContentData, fmt.Sprintf(pattern, i), format, nil, nil, nil, 1, 1)
		require.NoError(f.t, err)
		files = append(files, builder.Build())
	}
	return files
}

func (f *fixture) put(files []iceberg.DataFile) []iceberg.DataFile {
	for _, file := range files {
		f.files.Put(file.FilePath(), []byte("x"))
	}
	return files
}

func (f *fixture) update(updates ...table.Update) {
	_, _, err := f.files.Catalog.CommitTable(f.t.Context(), f.Identifier, nil, updates)
	require.NoError(f.t, err)
}

// count records calls from now on.
func (f *fixture) count() map[intercept.Call]int {
	var mutex sync.Mutex
	calls := map[intercept.Call]int{}
	f.lake.Hook = func(call intercept.Call, do func() error) error {
		mutex.Lock()
		calls[call]++
		mutex.Unlock()
		return do()
	}
	return calls
}

func (f *fixture) fail(operation, location string, err error) {
	f.lake.Hook = func(call intercept.Call, do func() error) error {
		if call.Operation == operation && strings.HasPrefix(call.Location, location) {
			return err
		}
		return do()
	}
}

func describe(damage []*seracv1.Damage) (lines []string) {
	for _, file := range damage {
		lines = append(lines, line(file.GetLocation(), file.GetFault(), file.GetSnapshotId()))
	}
	return lines
}

func line(location, fault string, snapshotID int64) string {
	return fmt.Sprintf("%s: %s in %d", location, fault, snapshotID)
}

func TestSoundTableHasEachFileCountedAndLookedAtOnce(t *testing.T) {
	for _, version := range []int{2, 3} {
		for _, files := range []*laketest.Lake{laketest.New(t), laketest.NewOnS3(t)} {
			f := newFixture(t, files, laketest.Options{Version: version, Partitioned: true})
			require.Zero(t, f.check(true).GetFiles())
			f.AppendFiles(2, 3, "eu", "us")
			f.Delete(1, 2)
			f.Upsert(f.NewRows(1)...)
			var count, size int64
			for _, location := range files.Files(f.Location()) {
				if !strings.HasSuffix(location, ".json") {
					count, size = count+1, size+int64(len(files.Get(location)))
				}
			}

			calls := f.count()
			result := f.check(false)
			require.Equal(t, slices.Repeat([]int{1}, int(count)+1), slices.Collect(maps.Values(calls)), "the load, and one call for each file")
			for _, result := range []*seracv1.CheckTableResponse{result, f.check(true)} {
				require.Empty(t, result.GetDamage())
				require.Equal(t, []int64{3, count, size, 0, 0}, []int64{result.GetSnapshots(), result.GetFiles(), result.GetBytes(), result.GetDamagedSnapshots(), result.GetFootersUnread()})
				require.Equal(t, f.head().SnapshotID, result.GetCurrent().GetId())
				require.Equal(t, f.head().SnapshotID, result.GetNewestIntact().GetId())
			}
		}
	}
}

func TestEachKindOfDamageIsNamedWithTheNewestIntactSnapshot(t *testing.T) {
	onEveryStore(t, func(t *testing.T, f *fixture) {
		_, sound := f.appendFile()
		data, second := f.appendFile()
		manifest := f.Manifests()[slices.IndexFunc(f.Manifests(), func(m iceberg.ManifestFile) bool { return m.SnapshotID() == second })].FilePath()
		_, head := f.appendFile()
		list := f.head().ManifestList

		for location, intact := range map[string]int64{data: sound, manifest: sound, list: second} {
			content := f.files.Get(location)
			faults := map[string][]byte{"missing": nil}
			if location != list {
				faults[fmt.Sprintf("10 bytes instead of %d", len(content))] = content[:10]
			}
			if location != data {
				faults["corrupt: it is not an Avro file"] = make([]byte, len(content))
			}
			for fault, damaged := range faults {
				if f.files.Remove(location); damaged != nil {
					f.files.Put(location, damaged)
				}
				result := f.check(false)
				require.Equal(t, []string{line(location, fault, head)}, describe(result.GetDamage()))
				require.Equal(t, intact, result.GetNewestIntact().GetId())
				require.Equal(t, map[int64]int64{sound: 2, second: 1}[intact], result.GetDamagedSnapshots())

				damage, err := check.Snapshot(t.Context(), f.source(), f.head())
				require.NoError(t, err)
				require.Equal(t, describe(result.GetDamage()), describe(damage))
				damage, err = check.Snapshot(t.Context(), f.source(), f.Load().SnapshotByID(intact))
				require.NoError(t, err)
				require.Empty(t, damage)
				f.files.Put(location, content)
			}
		}
	})
}

func TestOnlyAnAncestorCanBeTheNewestIntact(t *testing.T) {
	onEveryStore(t, func(t *testing.T, f *fixture) {
		data, first := f.appendFile()
		f.DropDataFiles()
		f.Change(func(tx *table.Transaction) error { return tx.RollbackToSnapshot(first) })
		f.files.Remove(data)
		result := f.check(false)
		require.Equal(t, []string{line(data, "missing", first)}, describe(result.GetDamage()))
		require.EqualValues(t, 1, result.GetDamagedSnapshots())
		require.Nil(t, result.GetNewestIntact())
	})
}

func TestReportIsCutAfterTheCurrentSnapshotsDamage(t *testing.T) {
	f := newFixture(t, laketest.New(t), laketest.Options{})
	data, first := f.appendFile()
	newer := f.commit(f.name(iceberg.ParquetFile, f.Location()+"/data/%d", 2100)...)
	f.Change(func(tx *table.Transaction) error { return tx.RollbackToSnapshot(first) })
	f.files.Remove(data)
	result := f.check(false)
	require.EqualValues(t, 2101, result.GetDamagedFiles())
	require.Len(t, result.GetDamage(), 1000)
	require.Equal(t, line(data, "missing", newer), describe(result.GetDamage())[0])
}

func TestMissingStatisticsAreDamageThatNoReaderMinds(t *testing.T) {
	onEveryStore(t, func(t *testing.T, f *fixture) {
		data, head := f.appendFile()
		puffin, partitions := f.Location()+"/metadata/ndv.stats", f.Location()+"/metadata/partitions.parquet"
		f.files.Put(partitions, f.files.Get(data))
		f.update(
			table.NewSetStatisticsUpdate(table.StatisticsFile{SnapshotID: head, StatisticsPath: puffin, FileSizeInBytes: 40, BlobMetadata: []table.BlobMetadata{}}),
			table.NewSetPartitionStatisticsUpdate(table.PartitionStatisticsFile{SnapshotID: head, StatisticsPath: partitions, FileSizeInBytes: int64(len(f.files.Get(data)))}),
		)
		f.files.Put(puffin, make([]byte, 40))
		require.Equal(t, []string{line(puffin, "unreadable footer: puffin: invalid header magic", head)}, describe(f.check(true).GetDamage()))

		f.files.Remove(puffin)
		f.files.Remove(partitions)
		result := f.check(false)
		require.Equal(t, []string{line(puffin, "missing", head), line(partitions, "missing", head)}, describe(result.GetDamage()))
		require.Zero(t, result.GetDamagedSnapshots())
		require.Equal(t, head, result.GetNewestIntact().GetId())
		damage, err := check.Snapshot(t.Context(), f.source(), f.head())
		require.NoError(t, err)
		require.Empty(t, damage)
	})
}

func TestOnlyADeepCheckSeesIntoFooters(t *testing.T) {
	onEveryStore(t, func(t *testing.T, f *fixture) {
		zeroed, _ := f.appendFile()
		f.files.Put(zeroed, make([]byte, len(f.files.Get(zeroed))))
		encrypted, _ := f.appendFile()
		f.files.Put(encrypted, bytes.ReplaceAll(f.files.Get(encrypted), []byte("PAR1"), []byte("PARE")))
		written := f.WriteFiles(f.NewRows(3))[0]
		miscounted, err := iceberg.NewDataFileBuilder(f.Load().Spec(), iceberg.EntryContentData, written.FilePath(), iceberg.ParquetFile, nil, nil, nil, 4, written.FileSizeBytes())
		require.NoError(t, err)
		head := f.commit(append(f.put(f.name(iceberg.OrcFile, f.Location()+"/data/%d.orc", 2)), miscounted.Build())...)

		require.Empty(t, f.check(false).GetDamage())
		result := f.check(true)
		require.Len(t, result.GetDamage(), 2)
		require.Contains(t, describe(result.GetDamage()), line(written.FilePath(), "3 rows instead of 4", head))
		require.Contains(t, strings.Join(describe(result.GetDamage()), "\n"), zeroed+": unreadable footer")
		require.EqualValues(t, 3, result.GetFootersUnread())
	})
}

func TestStorageOutageIsAnErrorAndNotDamage(t *testing.T) {
	onEveryStore(t, func(t *testing.T, f *fixture) {
		data, _ := f.appendFile()
		outage := fault.New(fault.Transient, "the store is down")
		for _, call := range []intercept.Call{
			{Operation: intercept.Read, Location: f.head().ManifestList}, {Operation: intercept.Read, Location: f.Manifests()[0].FilePath()},
			{Operation: intercept.Stat, Location: data}, {Operation: intercept.Read, Location: data},
		} {
			f.fail(call.Operation, call.Location, outage)
			_, err := check.Table(t.Context(), f.source(), true)
			require.ErrorIs(t, err, outage, call)
		}
	})
}

func TestListingSavesRequestsButCondemnsNothing(t *testing.T) {
	f := newFixture(t, laketest.NewOnS3(t), laketest.Options{})
	files := f.put(f.name(iceberg.ParquetFile, strings.Replace(f.Location(), "s3:", "s3a:", 1)+"/data/%d", 300))
	// The fake garbles the first of these in a listing, and the second lies outside it.
	unlisted := append(f.name(iceberg.ParquetFile, f.Location()+"/data/\a%d", 1), f.name(iceberg.ParquetFile, f.Location()+"0/%d", 1)...)
	head := f.commit(append(files, f.put(unlisted)...)...)
	f.files.Remove(files[298].FilePath())
	f.files.Put(files[299].FilePath(), []byte("xx"))
	want := []string{line(files[298].FilePath(), "missing", head), line(files[299].FilePath(), "2 bytes instead of 1", head)}

	calls := f.count()
	require.ElementsMatch(t, want, describe(f.check(false).GetDamage()))
	require.Equal(t, 1, calls[intercept.Call{Operation: intercept.List, Location: f.Location() + "/"}])
	require.Less(t, len(calls), 100)

	f.fail(intercept.List, "", fault.New(fault.Unsupported, "no listing here"))
	require.ElementsMatch(t, want, describe(f.check(false).GetDamage()))

	f.fail(intercept.List, "", fault.New(fault.Transient, "the store is down"))
	_, err := check.Table(t.Context(), f.source(), false)
	require.True(t, fault.Is(err, fault.Transient), err)
}
