// Package workload checks scans and sums them up into a table's workload. It is pure, and keeps no literals.
package workload

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

// Window is how long a scan counts.
const Window = 30 * 24 * time.Hour

// A summary keeps only its most used engines and columns. Its totals count every scan.
const (
	maxEngines = 32
	maxColumns = 500
)

// Tally adds up scans and summaries of one table.
type Tally struct {
	table    string
	scans    int64
	bytes    int64
	duration time.Duration
	engines  map[string]engineUse
	columns  map[string]*columnUse
}

type engineUse struct{ scans, bytes int64 }

type columnUse struct {
	filters, joins, groups int64
	operators              map[seracv1.Operator]int64
}

// NewTally returns an empty tally.
func NewTally(table string) *Tally {
	return &Tally{table: table, engines: map[string]engineUse{}, columns: map[string]*columnUse{}}
}

// Engine returns the name under which a scan's engine is counted.
func Engine(scan *seracv1.Scan) string { return strings.ToLower(scan.GetEngine()) }

// AddScan counts a scan once for each way that it uses a column, however often it repeats that use.
func (t *Tally) AddScan(scan *seracv1.Scan) {
	t.addTotals(1, scan.GetBytes(), scan.GetDuration())
	t.addEngine(Engine(scan), 1, scan.GetBytes())

	operators := map[string][]seracv1.Operator{}
	for _, filter := range scan.GetFilters() {
		operators[filter.GetColumn()] = append(operators[filter.GetColumn()], filter.GetOperator())
	}
	for name, used := range operators {
		column := t.column(name)
		column.filters++
		for _, operator := range distinct(used) {
			column.operators[operator]++
		}
	}
	for _, name := range distinct(scan.GetJoinColumns()) {
		t.column(name).joins++
	}
	for _, name := range distinct(scan.GetGroupColumns()) {
		t.column(name).groups++
	}
}

// AddSummary counts the scans that an earlier summary stands for.
func (t *Tally) AddSummary(summary *seracv1.Workload) {
	t.addTotals(summary.GetScans(), summary.GetBytes(), summary.GetDuration())
	for _, engine := range summary.GetEngines() {
		t.addEngine(engine.GetEngine(), engine.GetScans(), engine.GetBytes())
	}
	for _, use := range summary.GetColumns() {
		column := t.column(use.GetColumn())
		column.filters += use.GetFilterScans()
		column.joins += use.GetJoinScans()
		column.groups += use.GetGroupScans()
		for _, operator := range use.GetOperators() {
			column.operators[operator.GetOperator()] += operator.GetScans()
		}
	}
}

// Summary returns what has been added, the most used first.
func (t *Tally) Summary() *seracv1.Workload {
	summary := &seracv1.Workload{Table: t.table, Scans: t.scans, Bytes: t.bytes, Duration: durationpb.New(t.duration)}
	for _, name := range mostUsed(t.engines, maxEngines, func(use engineUse) int64 { return use.scans }) {
		summary.Engines = append(summary.Engines, &seracv1.EngineUse{Engine: name, Scans: t.engines[name].scans, Bytes: t.engines[name].bytes})
	}
	for _, name := range mostUsed(t.columns, maxColumns, (*columnUse).total) {
		summary.Columns = append(summary.Columns, t.columns[name].summary(name))
	}
	return summary
}

func (t *Tally) addTotals(scans, bytes int64, duration *durationpb.Duration) {
	t.scans += scans
	t.bytes = saturatingSum(t.bytes, bytes)
	t.duration = saturatingSum(t.duration, duration.AsDuration())
}

func (t *Tally) addEngine(name string, scans, bytes int64) {
	t.engines[name] = engineUse{scans: t.engines[name].scans + scans, bytes: saturatingSum(t.engines[name].bytes, bytes)}
}

func (t *Tally) column(name string) *columnUse {
	if t.columns[name] == nil {
		t.columns[name] = &columnUse{operators: map[seracv1.Operator]int64{}}
	}
	return t.columns[name]
}

func (c *columnUse) total() int64 { return c.filters + c.joins + c.groups }

func (c *columnUse) summary(name string) *seracv1.ColumnUse {
	summary := &seracv1.ColumnUse{Column: name, FilterScans: c.filters, JoinScans: c.joins, GroupScans: c.groups}
	for _, operator := range mostUsed(c.operators, len(c.operators), func(scans int64) int64 { return scans }) {
		summary.Operators = append(summary.Operators, &seracv1.OperatorUse{Operator: operator, Scans: c.operators[operator]})
	}
	return summary
}

func mostUsed[K cmp.Ordered, V any](uses map[K]V, limit int, count func(V) int64) []K {
	keys := slices.SortedFunc(maps.Keys(uses), func(a, b K) int {
		return cmp.Or(cmp.Compare(count(uses[b]), count(uses[a])), cmp.Compare(a, b))
	})
	return keys[:min(limit, len(keys))]
}

func distinct[T cmp.Ordered](values []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

// saturatingSum adds two numbers that are not negative. One engine's absurd figure must not turn a total negative.
func saturatingSum[T ~int64](a, b T) T {
	return a + min(b, math.MaxInt64-a)
}
