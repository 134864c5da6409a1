package step_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/lake/intercept"
	"github.com/serac-lakehouse/serac/services/internal/laketest"
)

// crashAt kills the executor at one of the moments just before and just after each call that changes anything.
// A dead executor does nothing more, and does not report. The result says whether the moment came.
func (c *custodian) crashAt(moment int) (came *bool) {
	var mutex sync.Mutex
	passed, dead := 0, false
	came = new(bool)
	dies := func() bool {
		passed++
		dead = dead || passed == moment
		*came = *came || dead
		return dead
	}
	c.lake.Hook = func(call intercept.Call, do func() error) error {
		mutex.Lock()
		defer mutex.Unlock()
		if call.Location == "ReportTask" {
			defer func() { dead = false }()
			if dies() {
				return errInjected
			}
			return nil
		}
		changes := slices.Contains([]string{intercept.Commit, intercept.Copy, intercept.Delete, gateCall}, call.Operation) && call.Location != "ListLots"
		if dead || changes && dies() {
			return errInjected
		}
		if err := do(); !changes || !dies() {
			return err
		}
		return errInjected
	}
	return came
}

func onCrashStores(t *testing.T, test func(t *testing.T, c *custodian)) {
	if thorough {
		onEveryStore(t, laketest.Options{}, test)
		return
	}
	t.Parallel()
	test(t, newCustodian(newHarness(t, laketest.Options{})))
}

func TestCrashAtEveryStepLosesNothingAndLeaksNothing(t *testing.T) {
	endings := []bool{true}
	if thorough {
		endings = append(endings, false)
	}
	for _, abandon := range endings {
		t.Run(fmt.Sprint("run fails=", abandon), func(t *testing.T) {
			onCrashStores(t, func(t *testing.T, c *custodian) {
				c.alterTables(asREST)
				c.abandon = abandon
				moment := 1
				for came := new(true); *came; moment++ {
					c.Drop()
					c.Table = c.fixture.CreateTable(fmt.Sprint("db.t", moment), laketest.Options{})
					replaced, orphan := c.neglect()
					c.set("orphans.trash=7d")
					came = c.crashAt(moment)
					c.take(expire, orphans)
					c.lake.Hook = nil
					c.requireIntact()

					c.clean(expire, orphans)
					require.Equal(t, []string{orphan}, c.ledger(trashed), "moment %d", moment)
					require.Contains(t, c.ledger(deleted), replaced, "moment %d", moment)
					c.set("orphans.trash=0s")
					c.clean(purge)
					c.requireNoLeak()
					require.Empty(t, c.ledger(proposed, waiting, trashed), "moment %d", moment)
				}
				require.Greater(t, moment, 20)
			})
		})
	}
}

func TestCrashWhileRestoringOrReclaimingIsFinishedByTheNextAttempt(t *testing.T) {
	onCrashStores(t, func(t *testing.T, c *custodian) {
		c.set("orphans.trash=7d")
		moment := 1
		for came := new(true); *came; moment++ {
			orphan := c.plant(fmt.Sprint("data/", moment))
			c.clean(orphans)
			came = c.crashAt(moment)
			require.Nil(t, c.restore(orphan).GetProblem(), "moment %d", moment)
			c.lake.Hook = nil
			require.Equal(t, fmt.Sprint("orphan data/", moment), string(c.fixture.Get(orphan)))
			require.Empty(t, c.fixture.Files(c.Location()+"/_serac-trash"))
		}
		require.Greater(t, moment, 8)

		moment = 1
		for came := new(true); *came; moment++ {
			c.Table = c.fixture.CreateTable(fmt.Sprint("db.t", moment), laketest.Options{})
			c.AppendFiles(1, 1)
			location := c.drop()
			came = c.crashAt(moment)
			require.Nil(t, c.reclaim("0s").GetProblem(), "moment %d", moment)
			c.lake.Hook = nil
			require.Empty(t, c.fixture.Files(location), "moment %d", moment)
		}
		require.Greater(t, moment, 8)
	})
}
