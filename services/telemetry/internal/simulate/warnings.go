package simulate

import (
	"fmt"
	"maps"
	"math"
	"slices"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/query/sortkey"
)

// Guesses warns if even what is read today rests on values that no query gave.
func (s *Simulator) Guesses() []*seracv1.Problem {
	if !slices.ContainsFunc(s.queries, func(query query) bool { return query.guessed }) {
		return nil
	}
	return []*seracv1.Problem{{Message: "some queries' values are not known, and were drawn from the table's rows"}}
}

// Warnings says what makes the figures less sure, and what keeps an order of some sampled fields from helping.
func (s *Simulator) Warnings(fields []sortkey.Field) (problems []*seracv1.Problem) {
	problems = s.Guesses()
	warn := func(remedy, format string, args ...any) {
		problems = append(problems, &seracv1.Problem{Message: fmt.Sprintf(format, args...), Remedy: remedy})
	}
	if len(s.models) == 0 && s.written.files > 0 && len(s.columns) > 0 {
		warn("Check the table with serac check.", "too few rows could be sampled (%d), so only whole partitions count as skipped", s.sampledRows)
	}
	for _, reason := range slices.Sorted(maps.Keys(s.table.obstacles)) {
		warn("", "%s cannot be sorted: %s", words.Count(s.table.obstacles[reason], "file"), reason)
	}
	if s.movedBytes > 0 {
		warn("Compact the table with serac run, and ask again.",
			"%s would move to the current partition spec, for which no gain is predicted", words.Size(int64(s.movedBytes)))
	}
	const coarser = "Lower compact.target-file-size, or partition the table less finely."
	switch {
	case s.total.files == 0 || s.movedBytes > 0 || len(s.table.obstacles) > 0:
	case s.written.files == 0:
		warn(coarser, "no partition has files enough for compaction to sort")
	case !slices.ContainsFunc(s.classes, func(c class) bool { return c.size.files > c.partitions }):
		warn(coarser, "each partition would be one file, so no order skips files within it")
	}
	for _, field := range fields {
		index := s.table.columnOf(field.ID)
		switch length := s.table.Outline.GetColumns()[index].GetSortedBoundLength(); {
		case length <= 0:
			warn(fmt.Sprintf("Set write.metadata.metrics.column.%s to truncate(16).", field.Column), "the table keeps no bounds for column %q, so no file is skipped by it", field.Column)
		case length < math.MaxInt32 && s.columns[index].isBlurredAt(int(length)):
			warn(fmt.Sprintf("Set write.metadata.metrics.column.%s to a longer truncate(N), or to full.", field.Column),
				"the values of column %q differ mostly after the %d characters that its bounds keep", field.Column, length)
		}
	}
	return problems
}
