package hivecatalog

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// entry is the metastore's record of a table or a view. A commit replaces the whole of it.
type entry record

const parametersField = 9

func (e entry) name() string     { return get[string](record(e), 1) }
func (e entry) database() string { return get[string](record(e), 2) }

func (e entry) parameters() catalog.Parameters {
	return get[dictionary](record(e), parametersField).texts()
}

func (e entry) location() string { return get[string](get[record](record(e), 7), 2) }
func (e entry) isView() bool     { return get[string](record(e), 12) == "VIRTUAL_VIEW" }
func (e entry) isIceberg() bool  { return e.parameters().Location() != "" && !e.isView() }

// capabilities claims INSERT_ONLY_TABLES, without which Hive 3 fails any request that touches such a table.
func capabilities() record { return record{1: listOf[int32](2)} }

func (c client) entry(ctx context.Context, name catalog.Name) (entry, error) {
	const noSuchObject = 2
	if len(name.Namespace) != 1 {
		return nil, catalog.ErrNoTable
	}
	result, err := ask[record](ctx, c, "get_table_req", record{1: record{1: name.Namespace[0], 2: name.Table, 3: capabilities()}})
	switch found := entry(get[record](result, 1)); {
	case isException(err, noSuchObject):
		return nil, catalog.ErrNoTable
	case err != nil:
		return nil, err
	// The metastore ignores case. Under a second name, a table would escape its policy and its writers' lock.
	case found.database() != name.Namespace[0] || found.name() != name.Table:
		return nil, catalog.ErrNoTable
	case found.isView():
		return nil, fault.New(fault.NotFound, "the catalog's entry of that name is a view")
	case !found.isIceberg():
		return nil, fault.New(fault.NotFound, "%w", &catalog.ForeignError{Location: found.location()})
	default:
		return found, nil
	}
}

// entries gives those that the metastore finds.
func (c client) entries(ctx context.Context, database string, names []string) (entries []entry, err error) {
	const unknownDatabase = 3
	result, err := ask[record](ctx, c, "get_table_objects_by_name_req", record{1: record{1: database, 2: listOf(names...), 3: capabilities()}})
	if isException(err, unknownDatabase) {
		return nil, nil
	}
	for _, found := range itemsOf[record](get[list](result, 1)) {
		entries = append(entries, entry(found))
	}
	return entries, err
}

// advance points the entry to the next metadata file. What a writer has copied from the metadata, for Hive's planner and
// for people, is brought up to date, and nothing is added.
func (e entry) advance(current, next *catalog.Table, maxSize int) {
	before, parameters := e.parameters(), e.parameters()
	parameters.Advance(current, next)
	for key, value := range derivedParameters(next) {
		if _, isKept := parameters[key]; isKept && value != "" {
			parameters[key] = value
		} else {
			delete(parameters, key)
		}
	}
	for key, value := range parameters {
		isPointer := value == next.MetadataLocation || value == current.MetadataLocation
		if value != before[key] && len(value) > maxSize && maxSize > 0 && !isPointer {
			delete(parameters, key)
		}
	}
	if head := next.Metadata.CurrentSnapshot(); head == nil || current.Metadata.CurrentSnapshot() == nil ||
		head.SnapshotID != current.Metadata.CurrentSnapshot().SnapshotID {
		delete(parameters, "COLUMN_STATS_ACCURATE") // Or Hive answers queries from statistics of other rows.
	}
	e[parametersField] = dictionaryOf(parameters)
}

// derivedParameters has "" for what the table lacks. Serac changes no schema or spec, so their copies hold.
func derivedParameters(t *catalog.Table) map[string]string {
	derived := map[string]string{
		"snapshot-count":      strconv.Itoa(len(t.Metadata.Snapshots())),
		"current-snapshot-id": "", "current-snapshot-timestamp-ms": "", "current-snapshot-summary": "", "default-sort-order": "",
	}
	if order := t.Metadata.SortOrder(); !order.IsUnsorted() {
		derived["default-sort-order"] = asJSON(order)
	}
	var summary map[string]string
	if head := t.Metadata.CurrentSnapshot(); head != nil {
		derived["current-snapshot-id"] = strconv.FormatInt(head.SnapshotID, 10)
		derived["current-snapshot-timestamp-ms"] = strconv.FormatInt(head.TimestampMs, 10)
		if head.Summary != nil {
			summary = head.Summary.Properties
			derived["current-snapshot-summary"] = asJSON(summary)
		}
	}
	derived["numFiles"], derived["numRows"], derived["totalSize"] = summary["total-data-files"], summary["total-records"], summary["total-files-size"]
	return derived
}

func asJSON(value any) string {
	text, _ := json.Marshal(value) // It has just been written as part of the metadata.
	return string(text)
}
