package inventory_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/partition"
)

// applies is the spec's scan planning, one pair at a time. Spec 0 is unpartitioned.
func applies(file, data *inventory.File, all []*inventory.File) bool {
	switch file.Kind {
	case inventory.EqualityDeletes:
		return data.Sequence < file.Sequence && (file.Partition.SpecID == 0 || file.Partition == data.Partition)
	case inventory.Vector:
		return data.Sequence <= file.Sequence && file.Target == data.Location
	}
	hidden := slices.ContainsFunc(all, func(other *inventory.File) bool { return other.Kind == inventory.Vector && applies(other, data, nil) })
	inScope := file.Target == "" && file.Partition == data.Partition && file.LowerTarget <= data.Location && (file.UpperTarget == "" || data.Location <= file.UpperTarget)
	return !hidden && data.Sequence <= file.Sequence && (inScope || file.Target == data.Location)
}

func TestIndexAgreesWithTheSpecsRulesPairByPair(t *testing.T) {
	specs := partition.Specs{0: {Unpartitioned: true}, 1: {ID: 1}, 2: {ID: 2}}
	partitions := rapid.SampledFrom([]partition.Key{{SpecID: 0}, {SpecID: 1, Tuple: "a"}, {SpecID: 1, Tuple: "b"}, {SpecID: 2, Tuple: "a"}})
	names := rapid.SampledFrom([]string{"", "0", "1", "2", "3", "4"})
	rapid.Check(t, func(t *rapid.T) {
		draw := func(location string, kind inventory.Kind) *inventory.File {
			return &inventory.File{Location: location, Kind: kind, Partition: partitions.Draw(t, "partition"), Sequence: rapid.Int64Range(0, 3).Draw(t, "sequence")}
		}
		var data, deletes, want []*inventory.File
		for i := range 5 {
			data = append(data, draw(fmt.Sprint(i), inventory.Data))
		}
		for i := range 8 {
			file := draw(fmt.Sprint("d", i), inventory.Kind(rapid.IntRange(1, 3).Draw(t, "kind")))
			if file.Scope = (&inventory.Scope{Target: "2"}); file.Kind != inventory.Vector && rapid.Bool().Draw(t, "shared") {
				file.Scope = &inventory.Scope{LowerTarget: names.Draw(t, "lower"), UpperTarget: names.Draw(t, "upper")}
			}
			deletes = append(deletes, file)
		}
		index := inventory.IndexDeletes(specs, deletes)
		for _, file := range data {
			local, global := index.Equality(file.Partition, file.Sequence)
			matching := slices.DeleteFunc(slices.Clone(deletes), func(candidate *inventory.File) bool { return !applies(candidate, file, deletes) })
			require.ElementsMatch(t, matching, slices.Concat(index.Positions(file), local, global))
			want = append(want, matching...)
		}
		require.Equal(t, inventory.IDs(want), inventory.IDs(index.Covering(data)))
		require.Len(t, index.Dangling(data), len(deletes)-len(inventory.IDs(want)))
	})
}
