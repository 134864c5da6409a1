package plan_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/partition"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// TestScripts runs testdata. A case is a step and its policy, and then a line for each run of like files:
//
//	COUNT KIND SIZE [in=PARTITION] [spec=ID] [seq=N] [added=N] [rows=N] [format=F] [name=N] [for=NAME]
//
// Spec 0 is unpartitioned, and spec 1, the current one, is by region. Pass -rewrite to record new results.
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, data *datadriven.TestData) string {
			if data.Cmd == "expire" {
				return runExpiry(t, data)
			}
			settings, properties := policy.Settings{}, iceberg.Properties{}
			for _, argument := range data.CmdArgs {
				if property, isProperty := strings.CutPrefix(argument.Key, "table."); isProperty {
					properties[property] = argument.Vals[0]
				} else {
					settings[data.Cmd+"."+argument.Key] = argument.Vals[0]
				}
			}
			rules, err := policy.Parse(settings)
			require.NoError(t, err)
			inv := newInventory(t, properties, parseFiles(t, data.Input))
			if data.Cmd == "deletes" {
				return describeDeletes(t, inv, rules)
			}
			return describeCompaction(inv, rules)
		})
	})
}

func newInventory(t require.TestingT, properties iceberg.Properties, files []*inventory.File) *inventory.Inventory {
	schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "region", Type: iceberg.PrimitiveTypes.String})
	if properties["variant"] != "" {
		schema = iceberg.NewSchema(0, schema.Field(0), iceberg.NestedField{ID: 2, Name: "payload", Type: iceberg.VariantType{}})
	}
	metadata, err := table.NewMetadata(schema, iceberg.UnpartitionedSpec, table.UnsortedSortOrder, "/t", properties)
	require.NoError(t, err)
	byRegion := iceberg.NewPartitionSpecID(1, iceberg.PartitionField{SourceIDs: []int{1}, FieldID: 1000, Name: "region", Transform: iceberg.IdentityTransform{}})
	metadata, err = table.UpdateTableMetadata(metadata, []table.Update{table.NewAddPartitionSpecUpdate(&byRegion, false), table.NewSetDefaultSpecUpdate(1)}, "")
	require.NoError(t, err)
	inv := &inventory.Inventory{Table: &catalog.Table{Metadata: metadata}, Specs: partition.SpecsOf(metadata)}
	var deletes []*inventory.File
	for _, file := range files {
		file.Partition, err = inv.Specs[file.Partition.SpecID].KeyOf(map[int]any{1000: file.Partition.Tuple})
		if require.NoError(t, err); file.Kind == inventory.Data {
			inv.Data = append(inv.Data, file)
		} else {
			deletes = append(deletes, file)
		}
	}
	inv.Deletes = inventory.IndexDeletes(inv.Specs, deletes)
	return inv
}

func parseFiles(t *testing.T, lines string) (files []*inventory.File) {
	kinds := map[string]inventory.Kind{"data": inventory.Data, "position": inventory.PositionDeletes, "equality": inventory.EqualityDeletes, "vector": inventory.Vector}
	number := func(text string) int64 {
		value, err := strconv.ParseInt(text, 10, 64)
		require.NoError(t, err)
		return value
	}
	for line := range strings.Lines(lines) {
		words := strings.Fields(line)
		options := map[string]string{"in": "eu", "spec": "1", "seq": "1", "rows": "100", "format": "PARQUET"}
		for _, word := range words[3:] {
			key, value, _ := strings.Cut(word, "=")
			options[key] = value
		}
		if options["added"] == "" {
			options["added"] = options["seq"]
		}
		size, err := policy.ParseSize(words[2])
		require.NoError(t, err)
		for range number(words[0]) {
			file := &inventory.File{
				Location: options["name"], Kind: kinds[words[1]], Format: iceberg.FileFormat(options["format"]), Size: size, Rows: number(options["rows"]),
				Partition: partition.Key{SpecID: int(number(options["spec"])), Tuple: options["in"]}, Sequence: number(options["seq"]), FileSequence: number(options["added"]),
			}
			if file.Location == "" {
				file.Location = fmt.Sprint("f", len(files))
			}
			if files = append(files, file); file.Kind != inventory.Data {
				file.Scope = &inventory.Scope{Target: options["for"], Length: size}
			}
		}
	}
	return files
}

func describeCompaction(inv *inventory.Inventory, rules policy.Policy) string {
	planned, err := plan.Compact(inv, rules.Compact, plan.Circumstances{})
	if err != nil {
		return "error: " + err.Error()
	}
	var lines []string
	for _, group := range planned.Groups {
		lines = append(lines, fmt.Sprintf("%s: %d -> %d (%s): %s", group.Label, len(group.Files), group.Outputs, words.Size(inventory.TotalBytes(group.Files)), group.Reason()))
	}
	return describe(lines, planned.Skips, planned.Idle)
}

func describeDeletes(t *testing.T, inv *inventory.Inventory, rules policy.Policy) string {
	planned, err := plan.Deletes(inv, rules.Deletes)
	require.NoError(t, err)
	var lines []string
	for _, group := range planned.Groups {
		lines = append(lines, fmt.Sprintf("unit %d %s: %d -> %d on %d: %s", group.Unit, group.Label, len(group.Deletes), group.Outputs, len(group.Data), group.Reason))
	}
	return describe(lines, planned.Skips, planned.Idle)
}

func describe(groups []string, skips plan.Skips, idle string) string {
	if len(groups) == 0 {
		groups = []string{"nothing: " + idle}
	}
	for _, skip := range skips {
		groups = append(groups, fmt.Sprintf("skip %d: %s", skip.GetFiles(), skip.GetReason()))
	}
	return strings.Join(groups, "\n")
}
