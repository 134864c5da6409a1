// Package advise searches for a table's best sort order, and decides whether changing to it is worth the rewrite.
package advise

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/dustin/go-humanize"
	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/query/sortkey"
	"github.com/serac-lakehouse/serac/services/telemetry/internal/simulate"
	"github.com/serac-lakehouse/serac/services/telemetry/internal/workload"
)

const (
	minScans = 20
	// minGain is the part of their reading that the held-out queries must be spared.
	minGain        = 0.2
	maxPaybackDays = 90
	// maxMoved is the part of the bytes that may go unpredicted, because they change partitions.
	maxMoved = 0.05
	day      = 24 * time.Hour
)

// HasEvidence reports whether enough scans have been seen to search on.
func HasEvidence(view workload.View) bool { return simulate.FilteredScans(view) >= minScans }

// Covers reports whether a record was made from this very workload, before it had faded much.
func Covers(record *workerv1.AdviceRecord, view workload.View, now time.Time) bool {
	return now.Sub(record.GetRecommendation().GetCreateTime().AsTime()) < day &&
		maps.Equal(record.GetScans(), scansOf(view)) && record.GetLastScanTime().AsTime().Equal(view.Last)
}

func scansOf(view workload.View) map[string]int64 {
	scans := make(map[string]int64, len(view.Shapes))
	for _, shape := range view.Shapes {
		scans[shape.Text] += shape.Scans
	}
	return scans
}

// Advise makes the next record of a table from its last, which may be nil. Without evidence, the table need only
// have its outline.
func Advise(ctx context.Context, table *simulate.Table, view workload.View, last *workerv1.AdviceRecord, now time.Time) (*workerv1.AdviceRecord, error) {
	if last.GetTableUuid() != table.Outline.GetUuid() {
		last = nil
	}
	advice := &seracv1.Recommendation{CurrentSortOrder: table.Outline.GetSortOrder(), CreateTime: timestamppb.New(now)}
	a := advisor{table: table, view: view, last: last, advice: advice, record: &workerv1.AdviceRecord{
		TableUuid: table.Outline.GetUuid(), TableVersion: table.Outline.GetVersion(), Recommendation: advice,
		Scans: scansOf(view), LastScanTime: timestamppb.New(view.Last),
	}}
	if !HasEvidence(view) {
		a.conclude(seracv1.Verdict_VERDICT_TOO_LITTLE_EVIDENCE, "%s with a filter on a column, and advice takes %d",
			words.Count(simulate.FilteredScans(view), "scan"), minScans)
		return a.record, nil
	}
	a.simulator = simulate.New(table, view, now)
	finalists, err := search(ctx, a.simulator, last.GetRecommendation().GetSortOrder())
	if err != nil {
		return nil, err
	}
	advice.SearchedQueries, advice.HeldOutQueries = a.simulator.Count(simulate.Searched), a.simulator.Count(simulate.HeldOut)
	for _, key := range finalists {
		advice.Candidates = append(advice.Candidates, a.simulator.Simulation(key, simulate.HeldOut))
	}
	advice.Warnings = a.simulator.Warnings(a.simulator.Filtered())
	a.decide(finalists)
	return a.record, nil
}

type advisor struct {
	table        *simulate.Table
	view         workload.View
	simulator    *simulate.Simulator
	last, record *workerv1.AdviceRecord
	advice       *seracv1.Recommendation
}

func (a *advisor) conclude(verdict seracv1.Verdict, format string, args ...any) {
	a.advice.Verdict, a.advice.Reason = verdict, fmt.Sprintf(format, args...)
}

func (a *advisor) leave(format string, args ...any) {
	a.conclude(seracv1.Verdict_VERDICT_LEAVE_ALONE, format, args...)
}

func (a *advisor) decide(finalists []sortkey.Key) {
	// An order that is not yet rewritten is judged as it will be.
	present := a.simulator.Under(a.table.Order, simulate.HeldOut)
	switch whole := present.Reading(); {
	case a.table.Outline.GetSortOrderSource() == seracv1.OrderSource_ORDER_SOURCE_POLICY:
		a.leave("the policy sets compact.sort-order to %s, under which queries read %s of the table", a.advice.GetCurrentSortOrder(), share(present))
		if len(finalists) > 0 && gain(a.simulator.Under(finalists[0], simulate.HeldOut), present) >= minGain {
			a.advice.Reason += fmt.Sprintf("; under %s they would read %s, so consider unsetting it",
				finalists[0].Order(), share(a.simulator.Under(finalists[0], simulate.HeldOut)))
		}
	case whole.GetTotalFiles() == 0:
		a.leave("the table has no data files")
	case a.simulator.SampledRows() == 0 && len(a.table.Outline.GetColumns()) > 0:
		a.conclude(seracv1.Verdict_VERDICT_TOO_LITTLE_EVIDENCE, "no row could be sampled from the table's %s", words.Count(whole.GetTotalFiles(), "file"))
	case a.simulator.MovedShare() > maxMoved:
		a.leave("%s of the table has yet to move to its current partition spec, which decides what an order can skip", percent(a.simulator.MovedShare()))
	case a.simulator.Today(simulate.All).Cost() == 0:
		a.leave("the queries' filters match none of the table's files")
	case len(finalists) == 0:
		a.leave("queries read %s of the table, and no order would let them skip more", share(present))
	case finalists[0].Fingerprint() == a.table.Order.Fingerprint():
		a.leave("the present order, %s, is the best that was found: under it queries read %s of the table", a.advice.GetCurrentSortOrder(), share(present))
		if today := a.simulator.Today(simulate.HeldOut); gain(present, today) >= minGain && a.table.SortedShare() < 1 {
			a.advice.Reason += fmt.Sprintf(" once compaction has sorted it, and %s today", share(today))
		}
	default:
		a.weigh(finalists[0], present)
	}
}

func (a *advisor) weigh(best sortkey.Key, present simulate.Outcome) {
	proposed, cost := a.simulator.Under(best, simulate.HeldOut), a.simulator.RewriteCost()
	saved := proposed.SavedOver(present, simulate.PerDay)
	figures := fmt.Sprintf("under %s the held-out queries would read %s of the table instead of %s", best.Order(), share(proposed), share(present))
	switch {
	case gain(proposed, present) < minGain || a.restsOnUnseenRowGroups(proposed, present):
		a.leave("%s, which is no clear gain of %.0f%%", figures, minGain*100)
		return
	case saved*maxPaybackDays < cost:
		a.leave("%s, but at %s a day that would not repay the rewrite's %s in %d days", figures, size(saved), size(cost), maxPaybackDays)
		return
	}
	if a.table.Order.Sorts() {
		undone := cost
		if a.table.Outline.GetSortOrderSource() == seracv1.OrderSource_ORDER_SOURCE_LAYOUT {
			undone *= a.table.SortedShare() // The rest is to be rewritten under either order.
		}
		if a.record.MissedBytes = a.missed(proposed, present); a.record.GetMissedBytes() < undone {
			a.leave("%s, but the %s missed so far is less than the %s that sorting again would cost", figures, size(a.record.GetMissedBytes()), size(undone))
			return
		}
	}
	a.advice.SortOrder = best.Order().String()
	a.conclude(seracv1.Verdict_VERDICT_CHANGE, "%s, which saves %s a day for a rewrite that reads and writes %s", figures, size(saved), size(cost))
}

// restsOnUnseenRowGroups reports whether the gain is all in row groups, which today's files may skip as well.
func (a *advisor) restsOnUnseenRowGroups(proposed, present simulate.Outcome) bool {
	today := present.Reading()
	return !a.table.Order.Sorts() && today.GetRowGroups() > today.GetFiles()*(1+minGain) && proposed.FileBytes() > present.FileBytes()*(1-minGain)
}

// missed adds what the scans since the last advice would have saved. It goes by the workload's clock, so that asking
// again adds nothing.
func (a *advisor) missed(proposed, present simulate.Outcome) float64 {
	var missed, days float64
	if a.last.GetRecommendation().GetCurrentSortOrder() == a.advice.GetCurrentSortOrder() {
		missed = a.last.GetMissedBytes()
	}
	if len(a.last.GetScans()) > 0 {
		days = float64(a.view.Last.Sub(a.last.GetLastScanTime().AsTime())) / float64(day)
	}
	return max(0, missed+proposed.SavedOver(present, func(shape *workload.Shape) float64 {
		// A count stops growing once old scans leave it as fast as new ones come.
		return max(0, float64(shape.Scans-a.last.GetScans()[shape.Text]), shape.PerDay*days)
	}))
}

func gain(proposed, present simulate.Outcome) float64 {
	if present.Cost() == 0 {
		return 0
	}
	return 1 - proposed.Cost()/present.Cost()
}

func share(outcome simulate.Outcome) string {
	reading := outcome.Reading()
	return percent(reading.GetBytes() / float64(max(reading.GetTotalBytes(), 1)))
}

func percent(part float64) string {
	switch {
	case part > 0 && part < 0.0001:
		return "under 0.01%"
	case part < 0.1:
		return humanize.FtoaWithDigits(100*part, 2) + "%"
	default:
		return fmt.Sprintf("%.0f%%", 100*part)
	}
}

func size(bytes float64) string { return words.Size(int64(bytes)) }
