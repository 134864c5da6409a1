package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go/table"
	"github.com/dustin/go-humanize"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// A weekly job is still at work.
const maintainerMemory = 8 * policy.Day

// otherMaintainers looks for signs of another tool. Two that rewrite one table fail each other's commits.
func otherMaintainers(source *catalog.Table, rules policy.Policy, now time.Time) []*seracv1.Finding {
	var last *table.Snapshot
	for _, snapshot := range source.Metadata.Snapshots() {
		if !plan.IsWrite(&snapshot) && !plan.IsOurs(&snapshot) && (last == nil || snapshot.TimestampMs > last.TimestampMs) {
			last = &snapshot
		}
	}
	finding := &seracv1.Finding{Code: otherMaintainer, Remedy: "Turn the other off before Serac maintains this table by itself."}
	if last != nil && now.Sub(time.UnixMilli(last.TimestampMs)) < max(maintainerMemory, rules.Health.OtherMaintainerWindow) {
		rewritten := time.UnixMilli(last.TimestampMs)
		finding.Summary = fmt.Sprintf("%s rewrote the table %s", cmp.Or(last.Summary.Properties["engine-name"], "another tool"), humanize.RelTime(rewritten, now, "ago", "from now"))
		if window := rules.Health.OtherMaintainerWindow; rules.Mode.Triggered() && window > 0 && now.Sub(rewritten) < window {
			finding.Severity = seracv1.Severity_SEVERITY_WARNING
			finding.Remedy = fmt.Sprintf("Turn it off. Automatic runs wait until it has been quiet for %s (health.other-maintainer-window).", policy.FormatDuration(window))
		}
		return []*seracv1.Finding{finding}
	}
	properties := source.Properties()
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		prefix, _, _ := strings.Cut(key, ".")
		tool := map[string]string{"self-optimizing": "Amoro", "ice-keeper": "ice-keeper", "flink-maintenance": "Flink's table maintenance"}[prefix]
		if tool != "" && !strings.EqualFold(properties[prefix+".enabled"], "false") {
			finding.Summary = fmt.Sprintf("the property %s suggests that %s maintains the table", key, tool)
			return []*seracv1.Finding{finding}
		}
	}
	return nil
}
