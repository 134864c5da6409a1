package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// ManifestUpkeep is the plan of the manifests step.
type ManifestUpkeep struct {
	TargetFileSize int64
	Groups         []ManifestGroup
	Idle           string
	// Fewest is the number of manifests that could hold the snapshot's entries.
	Fewest int64
}

// ManifestGroup is manifests of one family that one task rewrites.
type ManifestGroup struct {
	Family
	Reason    string
	Manifests []*inventory.Manifest
	Bytes     int64
	Outputs   int64
}

// Family is what entries must share to be in one manifest.
type Family struct {
	Content iceberg.ManifestContent
	SpecID  int
}

// FamilyOf returns a manifest's family.
func FamilyOf(manifest iceberg.ManifestFile) Family {
	return Family{Content: manifest.ManifestContent(), SpecID: int(manifest.PartitionSpecID())}
}

// Compare orders data before deletes, and then by spec.
func (f Family) Compare(other Family) int {
	return cmp.Or(cmp.Compare(f.Content, other.Content), cmp.Compare(f.SpecID, other.SpecID))
}

// ManifestTarget resolves the size that manifests are written to.
func ManifestTarget(inv *inventory.Inventory, options policy.Manifests) (int64, error) {
	return targetSize(inv, options.TargetFileSize, "commit.manifest.target-size-bytes", 8<<20)
}

// Manifests plans manifest upkeep. Manifests from half to twice the target are left alone: the band is wide because
// the size of an output is estimated, and an output must not qualify as an input.
func Manifests(inv *inventory.Inventory, options policy.Manifests) (*ManifestUpkeep, error) {
	target, err := ManifestTarget(inv, options)
	if err != nil {
		return nil, err
	}
	plan := &ManifestUpkeep{TargetFileSize: target}
	families := map[Family][]*inventory.Manifest{}
	for _, manifest := range inv.Manifests {
		families[FamilyOf(manifest)] = append(families[FamilyOf(manifest)], manifest)
	}
	mostSmall := 0
	for _, family := range slices.SortedFunc(maps.Keys(families), Family.Compare) {
		group, small, total := ManifestGroup{Family: family}, 0, int64(0)
		for _, manifest := range families[family] {
			total += manifest.Length()
			if isSmall := manifest.Length() < target/2; isSmall || manifest.Length() > 2*target && len(manifest.Files) > 1 {
				group.Manifests, group.Bytes, small = append(group.Manifests, manifest), group.Bytes+manifest.Length(), small+countIf(isSmall)
			}
		}
		plan.Fewest += ManifestOutputs(total, target)
		group.Outputs, mostSmall = ManifestOutputs(group.Bytes, target), max(mostSmall, small)
		if oversized := len(group.Manifests) - small; oversized > 0 {
			group.Reason = words.Count(oversized, "oversized manifest")
		} else if small >= max(2, options.MinInputFiles) {
			group.Reason = words.Count(small, "small manifest")
		} else {
			continue
		}
		plan.Groups = append(plan.Groups, group)
	}
	plan.Idle = fmt.Sprintf("%s, and manifests.min-input-files is %d", words.Count(mostSmall, "small manifest"), options.MinInputFiles)
	if !options.Enabled {
		plan.Groups, plan.Idle = nil, "manifests.enabled is false"
	}
	return plan, nil
}

// ManifestOutputs is the number of equal manifests that comes closest to the target.
func ManifestOutputs(bytes, target int64) int64 { return max(1, (bytes+target/2)/target) }
