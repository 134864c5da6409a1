package rank_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/rank"
)

// Each script ranks some tables, and starts those that there is room for. Its lines are:
//
//	limit CATALOG|* RUNS BYTES
//	used CATALOG RUNS BYTES
//	table CATALOG.NAME POINTS BYTES READS WAITED
func TestScripts(t *testing.T) {
	now := time.Date(2026, time.January, 5, 0, 0, 0, 0, time.UTC)
	datadriven.RunTest(t, "testdata/rank", func(t *testing.T, data *datadriven.TestData) string {
		limits, candidates := config.Default().Limits, []rank.Candidate{}
		limits.Catalogs = map[string]config.Limit{}
		room := rank.NewRoom(limits)
		for line := range strings.Lines(data.Input) {
			var verb, name, size, waited string
			var number int
			var reads int64
			_, _ = fmt.Sscan(line, &verb, &name, &number, &size, &reads, &waited) // Only a table has them all.
			bytes, err := humanize.ParseBytes(size)
			require.NoError(t, err)
			switch limit := (config.Limit{ConcurrentRuns: number, BytesPerDay: int64(bytes)}); {
			case verb == "limit" && name == "*":
				limits.Limit = limit
				room = rank.NewRoom(limits)
			case verb == "limit":
				limits.Catalogs[name] = limit
			case verb == "used":
				room.Use(name, number, int64(bytes))
			default:
				wait, err := policy.ParseDuration(waited)
				require.NoError(t, err)
				catalog, _, _ := strings.Cut(name, ".")
				candidates = append(candidates, rank.Candidate{
					Table: name, Catalog: catalog, Points: int32(number), Bytes: int64(bytes), Reads: reads, Since: now.Add(-wait),
				})
			}
		}
		slices.Reverse(candidates)
		rank.Sort(candidates, now)
		var out strings.Builder
		for _, candidate := range candidates {
			grant := room.Ask(candidate, now)
			outcome := grant.Refusal
			if outcome == "" {
				room.Use(candidate.Catalog, 1, grant.Reserved)
				outcome = fmt.Sprintf("starts, with %s of at most %s", humanize.IBytes(uint64(grant.Reserved)), humanize.IBytes(uint64(grant.MaxBytes)))
			}
			fmt.Fprintf(&out, "%5.1f %-14s %s\n", candidate.Priority(now), candidate.Table, outcome)
		}
		return out.String()
	})
}
