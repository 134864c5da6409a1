package health

import (
	"fmt"
	"math"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const (
	// A surplus of this many files takes a finding's full weight.
	severeSurplus = 300
	// Below these, a finding that nothing can cure is not worth the reader's time.
	notableSkew            = 10
	notableEqualityDeletes = 10
)

// surplusPenalty weighs files that maintenance would do away with by their share of the total, which is what each
// query pays, and by the logarithm of their number, so that five files in a tiny table are no emergency.
func surplusPenalty(weight float64, surplus, total int64) int32 {
	if surplus <= 0 {
		return 0
	}
	return penalty(weight * share(surplus, total) * min(1, math.Log1p(float64(surplus))/math.Log1p(severeSurplus)))
}

func penalty(points float64) int32 { return int32(math.Ceil(points)) }

func compactionFindings(inv *inventory.Inventory, compaction *plan.Compaction, signals *seracv1.Signals) []*seracv1.Finding {
	var small, surplus, oversized, oversizedBytes, deleted, deletedRows, deleteFiles int64
	for _, group := range compaction.Groups {
		small, oversized, deleted = small+int64(group.Small), oversized+int64(group.Oversized), deleted+int64(group.Deleted)
		surplus += max(0, int64(group.Small)-group.Outputs)
		for _, file := range group.Files {
			if compaction.Band.Oversized(file) {
				oversizedBytes += file.Size
			}
		}
		for _, file := range inv.Deletes.Covering(group.Files) {
			deletedRows, deleteFiles = deletedRows+file.Rows, deleteFiles+1
		}
	}
	var findings []*seracv1.Finding
	add := func(code string, points int32, summary, remedy string) {
		findings = append(findings, &seracv1.Finding{Code: code, Penalty: points, Summary: summary, Step: seracv1.Step_STEP_COMPACT, Remedy: remedy})
	}
	if small > 1 {
		add("small-files", surplusPenalty(70, surplus, signals.GetDataFiles()),
			fmt.Sprintf("%s could be %s", words.Count(small, "small file"), words.Count(small-surplus, "file")), "Compact the table.")
	}
	if oversized > 0 {
		add("oversized-files", penalty(25*share(oversizedBytes, signals.GetDataBytes())),
			fmt.Sprintf("%s over %s", words.Count(oversized, "file"), words.Size(compaction.Band.Max)), "Compact the table, which splits them.")
	}
	if deleteFiles > 0 {
		ratio := min(signals.GetDeletedRowRatio(), share(deletedRows, signals.GetRows()))
		summary := fmt.Sprintf("readers must apply %s, for about %.0f%% of the rows", words.Count(min(deleteFiles, int64(len(inv.Deletes.All))), "delete file"), 100*ratio)
		add("deleted-rows", penalty(min(60, 80*ratio)), summary, "Compact the table, which applies the deletes.")
	}
	return append(findings, skipFindings(compaction.Skips)...)
}

func skipFindings(skips plan.Skips) []*seracv1.Finding {
	var findings []*seracv1.Finding
	for _, skip := range skips {
		findings = append(findings, &seracv1.Finding{
			Code: "skipped-files", Summary: fmt.Sprintf("%s left alone: %s", words.Count(skip.GetFiles(), "file"), skip.GetReason()),
		})
	}
	return findings
}

func deleteFindings(upkeep *plan.DeleteUpkeep, rules policy.Policy, signals *seracv1.Signals) []*seracv1.Finding {
	findings := skipFindings(upkeep.Skips)
	var planned []*inventory.File
	var outputs int64
	for _, group := range upkeep.Groups {
		planned, outputs = append(planned, group.Deletes...), outputs+group.Outputs
	}
	if inputs := int64(len(inventory.IDs(planned))); inputs > 0 {
		total := signals.GetDataFiles() + signals.GetPositionDeleteFiles() + signals.GetEqualityDeleteFiles() + signals.GetDeletionVectors()
		findings = append(findings, &seracv1.Finding{
			Code: "delete-files", Step: seracv1.Step_STEP_DELETES, Penalty: surplusPenalty(60, inputs-outputs, total),
			Summary: fmt.Sprintf("%s can be merged or dropped", words.Count(inputs, "delete file")), Remedy: "Run the deletes step.",
		})
	}
	if equality := signals.GetEqualityDeleteFiles(); equality >= notableEqualityDeletes && !rules.Deletes.ConvertEquality && rules.Compact.DeleteFileThreshold == math.MaxInt {
		findings = append(findings, &seracv1.Finding{
			Code: "equality-deletes", Summary: words.Count(equality, "equality-delete file") + "; those on well-sized data files stay under this policy",
			Remedy: "Set compact.delete-file-threshold or deletes.convert-equality.",
		})
	}
	return findings
}

func manifestFindings(upkeep *plan.ManifestUpkeep, signals *seracv1.Signals) []*seracv1.Finding {
	var inputs, outputs int64
	for _, group := range upkeep.Groups {
		inputs, outputs = inputs+int64(len(group.Manifests)), outputs+group.Outputs
	}
	if inputs == 0 {
		return nil
	}
	return []*seracv1.Finding{{
		Code: "fragmented-manifests", Step: seracv1.Step_STEP_MANIFESTS, Penalty: surplusPenalty(30, inputs-outputs, signals.GetManifests()),
		Summary: fmt.Sprintf("%s could be %d", words.Count(inputs, "manifest"), outputs), Remedy: "Rewrite the manifests.",
	}}
}

func skewFindings(signals *seracv1.Signals) []*seracv1.Finding {
	// Skew does no harm while even the largest partition is a few files.
	if signals.GetPartitionSkew() < notableSkew || signals.GetDataBytes() < notableSkew*signals.GetTargetFileSize() {
		return nil
	}
	return []*seracv1.Finding{{
		Code: "partition-skew", Summary: fmt.Sprintf("the largest partition is %.0f times the median", signals.GetPartitionSkew()),
		Remedy: "Maintenance cannot change this. Consider another partition spec.",
	}}
}
