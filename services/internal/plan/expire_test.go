package plan_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

var scriptTime = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// runExpiry takes policy keys, overrides as set.KEY and properties as table.KEY, and then a line for each snapshot or ref:
//
//	ID AGE [parent=ID] [op=OPERATION] [staged=true] [SUMMARY-KEY=VALUE]...
//	branch|tag NAME ID [max-ref-age-ms=AGE] [max-snapshot-age-ms=AGE] [min-snapshots-to-keep=N]
//	rollback ID AGE
//
// A snapshot's parent is the one before unless it says otherwise, and main is at the last unless a line moves it.
func runExpiry(t *testing.T, data *datadriven.TestData) string {
	settings, properties := policy.Settings{}, iceberg.Properties{}
	var overridden []string
	for _, argument := range data.CmdArgs {
		if key, isProperty := strings.CutPrefix(argument.Key, "table."); isProperty {
			properties[key] = argument.Vals[0]
			continue
		}
		key, isOverride := strings.CutPrefix(argument.Key, "set.")
		if key != "hold" {
			key = "expire." + key
		}
		if settings[key] = argument.Vals[0]; isOverride {
			overridden = append(overridden, key)
		}
	}
	rules, err := policy.Parse(settings)
	require.NoError(t, err)
	rules.Overridden(overridden)
	retention, err := plan.Expire(parseHistory(t, data.Input, properties.GetInt("format-version", 2)), properties, rules, scriptTime)
	if err != nil {
		return err.Error()
	}
	ids := func(snapshots []table.Snapshot) (ids []int64) {
		for _, snapshot := range snapshots {
			ids = append(ids, snapshot.SnapshotID)
		}
		return ids
	}
	result := fmt.Sprintln("expire", ids(retention.Expired), retention.AgedRefs)
	for _, pin := range retention.Pins {
		if result += fmt.Sprint("keep ", ids(pin.Snapshots)); !pin.Until.IsZero() {
			result += " for " + policy.FormatDuration(pin.Until.Sub(scriptTime))
		}
		result += ": " + cmp.Or(pin.Reason, "current") + "\n"
	}
	for _, key := range slices.Sorted(maps.Keys(retention.Floors.Unrecorded)) {
		result += fmt.Sprintf("record %s=%s\n", key, retention.Floors.Unrecorded[key])
	}
	if burden := retention.Burden(); burden != nil {
		result += burden.GetMessage()
	}
	return result
}

func parseHistory(t *testing.T, input string, version int) table.Metadata {
	type object = map[string]any
	milliseconds := func(text string) int64 {
		age, err := policy.ParseDuration(text)
		require.NoError(t, err)
		return age.Milliseconds()
	}
	var snapshots, log []object
	refs, last := map[string]object{}, 0
	for line := range strings.Lines(input) {
		words, options := strings.Fields(line), map[string]string{}
		for _, word := range words {
			if key, value, isOption := strings.Cut(word, "="); isOption {
				options[key] = value
			}
		}
		if words[0] == "rollback" {
			refs["main"] = object{"type": "branch", "snapshot-id": json.Number(words[1])}
			log = append(log, object{"snapshot-id": json.Number(words[1]), "timestamp-ms": scriptTime.UnixMilli() - milliseconds(words[2])})
			continue
		}
		id, err := strconv.Atoi(words[0])
		if err != nil {
			refs[words[1]] = object{"type": words[0], "snapshot-id": json.Number(words[2])}
			for key, value := range options {
				if refs[words[1]][key] = json.Number(value); strings.HasSuffix(key, "-ms") {
					refs[words[1]][key] = milliseconds(value)
				}
			}
			continue
		}
		options["operation"] = cmp.Or(options["op"], "append")
		snapshot := object{"snapshot-id": id, "timestamp-ms": scriptTime.UnixMilli() - milliseconds(words[1]), "manifest-list": "list", "summary": options}
		if parent := cmp.Or(options["parent"], strconv.Itoa(last)); parent != "0" {
			snapshot["parent-snapshot-id"] = json.Number(parent)
		}
		if snapshots = append(snapshots, snapshot); options["staged"] == "" {
			last, refs["main"] = id, object{"type": "branch", "snapshot-id": id}
			log = append(log, object{"snapshot-id": id, "timestamp-ms": snapshot["timestamp-ms"]})
		}
	}
	document, err := json.Marshal(object{
		"format-version": 1, "table-uuid": "9c12d441-03fe-4693-9a96-a0705ddf69c1", "location": "/t", "last-updated-ms": scriptTime.UnixMilli(), "last-column-id": 0,
		"schema": object{"type": "struct", "fields": []int{}}, "partition-spec": []int{},
		"current-snapshot-id": refs["main"]["snapshot-id"], "snapshots": snapshots, "snapshot-log": log, "refs": refs,
	})
	require.NoError(t, err)
	metadata, err := table.ParseMetadataBytes(document)
	require.NoError(t, err)
	return versioned{Metadata: metadata, version: version}
}

type versioned struct {
	table.Metadata
	version int
}

func (v versioned) Version() int { return v.version }
