package inspect_test

import (
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake"
	"github.com/serac-lakehouse/serac/services/internal/lake/intercept"
	"github.com/serac-lakehouse/serac/services/internal/laketest"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/scanner/internal/inspect"
)

// newInspector calls afterLoad each time that it has loaded a table.
func newInspector(t *testing.T, files *laketest.Lake, afterLoad func()) *inspect.Inspector {
	catalogs := &intercept.Lake{Lake: lake.New(map[string]map[string]string{"lake": files.Properties()}), Hook: func(call intercept.Call, do func() error) error {
		if call.Operation == intercept.Load {
			defer afterLoad()
		}
		return do()
	}}
	t.Cleanup(func() { require.NoError(t, catalogs.Close()) })
	return inspect.New(catalogs)
}

func checkFiles(t *testing.T, inspector *inspect.Inspector, deep bool) (*seracv1.CheckTableResponse, error) {
	response, err := inspector.CheckFiles(t.Context(), &workerv1.CheckFilesRequest{
		Table: &seracv1.TableIdentity{Catalog: "lake", Namespace: []string{"db"}, Name: "t"}, Deep: deep,
	})
	return response.GetResult(), err
}

// supersede appends, expires the snapshot before, and removes its manifest list.
func supersede(t *testing.T, files *laketest.Lake, events *laketest.Table) {
	old := events.Load().CurrentSnapshot()
	events.AppendFiles(1, 1)
	_, _, err := files.Catalog.CommitTable(t.Context(), events.Identifier, nil, []table.Update{table.NewRemoveSnapshotsUpdate([]int64{old.SnapshotID}, false)})
	require.NoError(t, err)
	files.Remove(old.ManifestList)
}

func TestCheckNamesTheTableAndGoesAsDeepAsAsked(t *testing.T) {
	laketest.OnEveryStore(t, func(t *testing.T, files *laketest.Lake) {
		inspector := newInspector(t, files, func() {})
		events := files.CreateTable("db.t", laketest.Options{})
		events.AppendFiles(1, 1)
		data := events.DataFiles()[0]
		files.Put(data.FilePath(), make([]byte, data.FileSizeBytes()))
		for deep, damaged := range map[bool]int64{false: 0, true: 1} {
			result, err := checkFiles(t, inspector, deep)
			require.NoError(t, err)
			require.Equal(t, events.Name, result.GetTable())
			require.Equal(t, damaged, result.GetDamagedFiles())
		}
		events.Drop()
		_, err := checkFiles(t, inspector, false)
		require.True(t, fault.Is(err, fault.NotFound), err)
	})
}

func TestFilesThatExpireDuringACheckAreNoDamage(t *testing.T) {
	laketest.OnEveryStore(t, func(t *testing.T, files *laketest.Lake) {
		events := files.CreateTable("db.t", laketest.Options{})
		events.AppendFiles(1, 1)
		expiries := 2
		inspector := newInspector(t, files, func() {
			if expiries--; expiries >= 0 {
				supersede(t, files, events)
			}
		})
		result, err := checkFiles(t, inspector, false)
		require.NoError(t, err)
		require.Empty(t, result.GetDamage())
		require.Equal(t, events.Load().CurrentSnapshot().SnapshotID, result.GetCurrent().GetId())

		expiries = 100
		_, err = checkFiles(t, inspector, false)
		require.True(t, fault.Is(err, fault.Transient), err)
	})
}

func TestDamageIsReportedOnATableThatNeverHoldsStill(t *testing.T) {
	laketest.OnEveryStore(t, func(t *testing.T, files *laketest.Lake) {
		events := files.CreateTable("db.t", laketest.Options{})
		events.AppendFiles(1, 1)
		lost := events.DataFiles()[0].FilePath()
		files.Remove(lost)
		result, err := checkFiles(t, newInspector(t, files, func() {
			events.Change(func(tx *table.Transaction) error {
				return tx.SetProperties(iceberg.Properties{"turn": uuid.NewString()})
			})
		}), false)
		require.NoError(t, err)
		require.Len(t, result.GetDamage(), 1)
		require.Equal(t, lost, result.GetDamage()[0].GetLocation())
	})
}

func TestLocationIsMeasuredWithoutNeighboursOrChecksums(t *testing.T) {
	laketest.OnEveryStore(t, func(t *testing.T, files *laketest.Lake) {
		for name, size := range map[string]int{"t1/a": 1, "t1/data/p=1/b.crc": 2, "t1/.hidden/c": 4, "t1/.a.crc": 8, "t10/a": 16} {
			files.Put(files.Warehouse()+"/"+name, make([]byte, size))
		}
		inspector := newInspector(t, files, func() {})
		for name, want := range map[string][]int64{"t1": {3, 7}, "t1/": {3, 7}, "absent": {0, 0}} {
			measured, err := inspector.MeasureLocation(t.Context(), &workerv1.MeasureLocationRequest{Catalog: "lake", Location: files.Warehouse() + "/" + name})
			require.NoError(t, err)
			require.Equal(t, want, []int64{measured.GetFiles(), measured.GetBytes()}, name)
		}
		for _, location := range []string{"", "/", "file:///"} {
			_, err := inspector.MeasureLocation(t.Context(), &workerv1.MeasureLocationRequest{Catalog: "lake", Location: location})
			require.True(t, fault.Is(err, fault.Usage), err)
		}
	})
}
