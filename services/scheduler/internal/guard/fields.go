package guard

import "google.golang.org/protobuf/reflect/protoreflect"

// content is what a field of text may hold.
type content int

const (
	// unclassified text is hidden like a value, and fails a test.
	unclassified content = iota
	// plain text is a name, an id or a fixed word.
	plain
	// value is or holds values from a table's rows, as a file's location holds its partition's.
	value
	// prose is written for people, and may quote a value or name another table.
	prose
	// pattern is a match, which may name other scopes.
	pattern
	// setting is a policy key's value. Only redact.WhereKey's holds literals.
	setting
)

type fields map[protoreflect.Name]content

// contents classifies every field of text that a public response can hold.
var contents = map[protoreflect.Name]fields{
	"Action":                    {"partition": value, "reason": prose},
	"Approval":                  {"decider": plain, "comment": prose},
	"Attention":                 {"subject": plain, "code": plain},
	"AuditEntry":                {"id": plain, "actor": plain, "action": plain, "subject": plain, "run_id": plain, "detail": prose, "outcome": plain},
	"CatalogProblem":            {"catalog": plain},
	"CheckTableResponse":        {"table": plain},
	"Column":                    {"name": plain, "type": plain},
	"ColumnUse":                 {"column": plain},
	"Damage":                    {"location": value, "fault": prose},
	"Diagnosis":                 {"subject": plain, "test": plain},
	"DroppedTable":              {"name": plain, "location": plain},
	"EngineUse":                 {"engine": plain},
	"Event":                     {"id": plain, "table": plain, "owner": plain, "summary": prose, "run_id": plain},
	"Executor":                  {"name": plain, "pool": plain, "version": plain},
	"ExplainPolicyResponse":     {"table": plain},
	"FileRanges":                {"partition": value, "columns": plain},
	"Finding":                   {"code": plain, "summary": prose, "remedy": prose},
	"GetCallerResponse":         {"name": plain},
	"GetLakeSummaryResponse":    {"modes": plain},
	"Grant":                     {"role": plain, "scope": plain},
	"ImportNote":                {"cause": plain},
	"ImportReport":              {"format": plain},
	"InspectTableResponse":      {"table": plain, "partition_fields": plain},
	"Layout":                    {"table": plain, "sort_order": plain},
	"LedgerEntry":               {"table": plain, "location": value, "run_id": plain, "trash_location": value, "note": prose},
	"ListAuditResponse":         {"next_page_token": plain},
	"ListDroppedTablesResponse": {"next_page_token": plain},
	"ListHealthHistoryResponse": {"next_page_token": plain},
	"ListLedgerResponse":        {"next_page_token": plain},
	"ListPoliciesResponse":      {"next_page_token": plain},
	"ListRunsResponse":          {"next_page_token": plain},
	"ListTablesResponse":        {"next_page_token": plain},
	"PartitionSignals":          {"partition": value},
	"Pause":                     {"match": pattern, "reason": prose, "author": plain},
	"Pin":                       {"reason": prose},
	"Plan":                      {"summary": prose, "refs": plain},
	"Policy":                    {"match": pattern, "settings": setting, "place": plain, "author": plain},
	"PolicyChange":              {"table": plain, "before": setting, "after": setting},
	"PolicyOrigin":              {"value": setting, "match": pattern, "place": plain, "note": prose},
	"PolicyValue":               {"key": plain},
	"Pool":                      {"name": plain},
	"Prices":                    {"currency": plain},
	"Problem":                   {"message": prose, "remedy": prose, "reason": plain},
	"Recommendation":            {"table": plain, "reason": prose, "sort_order": plain, "current_sort_order": plain},
	"Ref":                       {"name": plain, "type": plain},
	"Rejection":                 {"reason": plain},
	"ResumeTablesResponse":      {"tables": plain},
	"Run": {
		"id": plain, "table": plain, "overrides": setting, "reason": prose, "requester": plain, "wait_reason": prose, "sort_order": plain,
	},
	"RunningTask":  {"id": plain, "run_id": plain, "table": plain, "kind": plain},
	"ShapeReading": {"shape": plain},
	"ShapeUse":     {"shape": plain},
	"Signals":      {"sort_order": plain},
	"Simulation":   {"sort_order": plain},
	"Skip":         {"reason": prose, "example": value},
	"Snapshot":     {"operation": plain, "engine": plain, "partition_statistics_file": plain},
	"Switch":       {"catalog": plain},
	"Table": {
		"name": plain, "location": plain, "mode": plain, "owner": plain, "standing": prose,
		"catalog_settings": setting, "property_settings": setting,
	},
	"TableIdentity": {"catalog": plain, "namespace": plain, "name": plain, "uuid": plain},
	// Only a caller whose role covers the whole lake gets one.
	"TableReads": {"table": plain, "cause": plain},
	"Trial":      {"partition": value, "branch": plain, "reason": prose},
	// The hash of a few rows can be matched against guesses.
	"Verification": {"partition": value, "content_hash": value},
	"Work":         {"wait_reason": prose},
	"Workload":     {"table": plain},
}

func contentOf(field protoreflect.FieldDescriptor) content {
	return contents[field.ContainingMessage().Name()][field.Name()]
}
