package step_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/laketest"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

var errTimeout = fault.New(fault.Transient, "timed out")

func readyToCommit(t *testing.T) (*harness, *round) {
	h := newHarness(t, laketest.Options{Properties: map[string]string{"commit.retry.min-wait-ms": "1"}})
	h.AppendFiles(3, 2)
	return h, h.plan(compact).work()
}

func TestCommitThatLandedDespiteItsErrorIsFoundAndNotRepeated(t *testing.T) {
	for name, reply := range map[string]error{
		"conflict": fmt.Errorf("the resend met itself: %w", table.ErrCommitFailed),
		"timeout":  errTimeout,
		"refusal":  errors.New("bad request"),
	} {
		t.Run(name, func(t *testing.T) {
			h, planned := readyToCommit(t)
			h.onCommit(func(send func() error) error {
				require.NoError(t, send())
				return reply
			})

			report := planned.land()

			require.Equal(t, 2, h.Snapshots())
			require.Equal(t, h.Load().CurrentSnapshot().SnapshotID, report.GetSnapshotId())
			require.EqualValues(t, 3, report.GetEffect().GetDataFilesRemoved())
		})
	}
}

func TestCommitThatLandsOnlyAfterOurCheckLandsOnce(t *testing.T) {
	h, planned := readyToCommit(t)
	var delayed func() error
	h.onCommit(
		func(send func() error) error {
			delayed = send
			return errTimeout
		},
		func(send func() error) error {
			require.NoError(t, delayed())
			return send()
		})

	planned.land()
	require.Equal(t, 2, h.Snapshots())
}

func TestCommitThatLandsAfterWeGaveUpFindsItsFiles(t *testing.T) {
	h, planned := readyToCommit(t)
	var delayed []func() error
	hold := func(send func() error) error {
		delayed = append(delayed, send)
		return errTimeout
	}
	h.onCommit(hold, hold, hold)
	before := h.Rows()

	_, err := planned.tryCommit("task", planned.groups...)
	require.ErrorContains(t, err, "may still land")

	require.NoError(t, delayed[1]())
	require.ErrorIs(t, delayed[0](), table.ErrCommitFailed)
	require.Equal(t, before, h.Rows())
	require.Len(t, h.DataFiles(), 1)
}

func TestRefusedCommitIsNotSentAgain(t *testing.T) {
	h, planned := readyToCommit(t)
	h.onCommit(func(func() error) error { return errors.New("forbidden") })

	_, err := planned.tryCommit("task", planned.groups...)

	require.EqualError(t, err, "forbidden")
	require.Equal(t, 1, h.Snapshots())
}

func TestNextExecutorRecoversTheReportFromTheSnapshot(t *testing.T) {
	h := newHarness(t, laketest.Options{Partitioned: true})
	h.AppendFiles(2, 2, "eu", "us")
	planned := h.plan(compact).work()
	h.Overwrite(8)
	first, err := planned.tryCommit("task", planned.groups...)
	require.NoError(t, err)
	require.Equal(t, []int32{1}, first.GetStaleUnits())
	h.AppendFiles(1, 1)
	h.restart()

	second, err := planned.tryCommit("task", planned.groups...)

	require.NoError(t, err)
	first.StaleCause = ""
	require.Equal(t, first.String(), second.String())
	require.Equal(t, 4, h.Snapshots())
}

func TestPausedExecutorThatWakesAfterItsSuccessorChangesNothing(t *testing.T) {
	h, planned := readyToCommit(t)
	h.beforeCommit(func() {
		_, err := planned.tryCommit("task", planned.groups...)
		require.NoError(t, err)
		h.Delete(1)
	})

	_, err := planned.tryCommit("task", planned.groups...)

	require.NoError(t, err)
	require.Equal(t, 3, h.Snapshots())
	require.Equal(t, "2 3 4 5 6", h.ids())
}

func TestOutputsThatAnOrphanCleanerTookOrMayTakeAreNotCommitted(t *testing.T) {
	for name, spoil := range map[string]func(result *workerv1.GroupResult, path string) error{
		"removed": func(_ *workerv1.GroupResult, path string) error { return os.Remove(path) },
		"cut":     func(_ *workerv1.GroupResult, path string) error { return os.Truncate(path, 10) },
		"a day old": func(result *workerv1.GroupResult, _ string) error { //nolint:unparam // The cases share a signature.
			result.StartTime -= (24 * time.Hour).Milliseconds()
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, planned := readyToCommit(t)
			result := &workerv1.GroupResult{}
			require.NoError(t, proto.Unmarshal(planned.groups[0].GetResult(), result))
			location := result.GetAdded()[0].GetLocation()
			require.NoError(t, spoil(result, strings.TrimPrefix(location, "file://")))
			planned.groups[0].Result, _ = proto.Marshal(result)

			planned.lose()
			require.Contains(t, planned.commit().GetStaleCause(), location)
		})
	}
}

func TestNoStepPlansOrCommitsOnAListOrManifestThatLostItsBlocks(t *testing.T) {
	h := newHarness(t, laketest.Options{Partitioned: true}, "stats.enabled=true")
	for range 3 {
		h.AppendFiles(1, 3)
	}
	h.Delete(1)
	h.Delete(2)
	for _, name := range []seracv1.Step{compact, deletes, manifests, stats} {
		worked := h.plan(name).work()
		h.AppendFiles(1, 1)
		before := h.Load()
		for _, location := range []string{before.CurrentSnapshot().ManifestList, h.Manifests()[0].FilePath()} {
			whole := h.fixture.Get(location)
			marker := whole[len(whole)-16:]
			h.fixture.Put(location, whole[:bytes.Index(whole, marker)+len(marker)])
			h.restart()

			_, err := worked.tryCommit("commit", worked.groups...)
			require.ErrorContains(t, err, location+" is corrupt", name)
			_, err = h.begin(name).tryPlan()
			require.ErrorContains(t, err, location+" is corrupt", name)
			require.Equal(t, before.MetadataLocation(), h.Load().MetadataLocation())
			h.fixture.Put(location, whole)
		}
	}
}
