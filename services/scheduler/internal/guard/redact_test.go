package guard

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

func holdsText(field protoreflect.FieldDescriptor) bool {
	if field.IsMap() {
		return holdsText(field.MapKey()) || holdsText(field.MapValue())
	}
	return field.Kind() == protoreflect.StringKind || field.Kind() == protoreflect.BytesKind
}

func TestEveryTextInAPublicResponseIsClassified(t *testing.T) {
	reachable, seen := map[string]bool{}, map[protoreflect.FullName]bool{}
	var visit func(protoreflect.MessageDescriptor)
	visit = func(message protoreflect.MessageDescriptor) {
		if seen[message.FullName()] {
			return
		}
		seen[message.FullName()] = true
		for i := range message.Fields().Len() {
			field := message.Fields().Get(i)
			if holdsText(field) {
				reachable[string(message.Name()+"."+field.Name())] = true
				assert.NotEqual(t, unclassified, contentOf(field), "say in fields.go what %s may hold", field.FullName())
			}
			if field.IsMap() {
				field = field.MapValue()
			}
			assert.NotEqual(t, protoreflect.BytesKind, field.Kind(), "%s cannot be redacted", field.FullName())
			if field.Message() != nil {
				visit(field.Message())
			}
		}
	}
	for _, method := range methods() {
		if method.ParentFile().Package() == "serac.v1" {
			visit(method.Output())
		}
	}
	var classified []string
	for message, fields := range contents {
		for field := range fields {
			classified = append(classified, string(message+"."+field))
		}
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys(reachable)), classified)
}

func TestViewersSeeNoValuesAndOperatorsDo(t *testing.T) {
	f := newFixture(t)
	// Each «value» is hidden, up to the end of its text.
	for _, c := range []struct{ method, request, response string }{
		{"GetTable", `name: "lake.db.a"`, `table {name: "lake.db.a" location: "s3://lake/a"
			health {partitions {partition: "«ssn=1»" data_files: 3} findings {summary: "30% of the table's files are small"}}
			problem {message: "read «s3://lake/a/name=Ann Lee/f.parquet: status 403»"}
			property_settings {key: "compact.where" value: "«id > 5»"} property_settings {key: "owner" value: "a/b"}}`},
		{"WatchRun", `id: "harmless"`, `run {table: "lake.db.a" overrides {key: "compact.where" value: "«id > 5»"}
			problem {message: "lake.db.a: compact.where: «unexpected 5»"}
			steps {
				plan {actions {partition: "«day=1»" reason: "5 small files"} warnings {message: "the value «'Ann Lee' is odd»"}
					skips {reason: "not Parquet" example: "«f.orc»"}}
				verifications {partition: "«day=1»" content_hash: "«abc»"} remainder {message: "see «/data/day=1/f»"}}}`},
		{"CheckTable", `name: "lake.db.a"`, `table: "lake.db.a" damage {location: "«s3://lake/a/day=1/f»" fault: "missing"}`},
		{"ListLedger", ``, `entries {table: "lake.db.a" location: "«f»" trash_location: "«g»" note: "kept, as «\"Ann\" needs it»"}`},
		{"ListPolicies", ``, `policies {match: "lake.db" settings {key: "compact.where" value: "«id > 5»"} settings {key: "mode" value: "auto"}}`},
		{"ExplainPolicy", `table: "lake.db.a"`, `table: "lake.db.a" values {key: "compact.where" origins {value: "«id > 5»"}} values {key: "mode" origins {value: "auto"}}`},
		{"GetLakeSummary", ``, `attention {subject: "lake.db.a" problem {message: "lost «C:\\day=1»"}}`},
		{"WatchEvents", ``, `event {table: "lake.db.a" summary: "lake.db.a failed in «owner=Ann»"}`},
	} {
		whole, redacted := strings.NewReplacer("«", "", "»", "").Replace(c.response), ""
		for part := range strings.SplitSeq(c.response, "»") {
			before, _, hasValue := strings.Cut(part, "«")
			if redacted += before; hasValue {
				redacted += "[hidden]"
			}
		}
		mixed := holding(auth.Viewer, "")
		mixed.Grants = append(mixed.Grants, auth.Grant{Role: auth.Admin, Scope: "vault"})
		for _, viewer := range []auth.Principal{holding(auth.Viewer, ""), holding(auth.Viewer, "lake.db"), mixed} {
			f.requireAnswer(viewer, c.method, c.request, whole, redacted)
		}
		for _, scope := range []string{"", "lake.db"} {
			f.requireAnswer(holding(auth.Operator, scope), c.method, c.request, whole, whole)
		}
	}
}

func TestOtherScopesAreNotNamed(t *testing.T) {
	f := newFixture(t)
	caller := holding(auth.Operator, "lake.db")
	f.requireAnswer(caller, "ListTables", ``,
		`tables {name: "lake.db.a" pause {match: "/vault.pay|lake.*/"} problem {message: "lake.db.a, in lake.db, shares files with vault.hr.pay day"}}
		tables {name: "lake.hr.pay"}
		catalog_problems {catalog: "lake" problem {message: "list hr: denied"}} catalog_problems {catalog: "vault"}`,
		`tables {name: "lake.db.a" pause {match: "[hidden]"} problem {message: "lake.db.a, in lake.db, shares files with [hidden]"}}
		catalog_problems {catalog: "lake" problem {message: "the catalog could not be listed in full" remedy: "A viewer of the whole catalog can see why."}}`)
	f.requireAnswer(caller, "ListSwitches", ``,
		`switches {on: true} switches {catalog: "lake"} switches {catalog: "vault"}`, `switches {on: true} switches {catalog: "lake"}`)
	f.requireAnswer(caller, "ListExecutors", ``,
		`executors {slots_used: 2 tasks {table: "lake.hr.pay"} tasks {table: "lake.db.a"}}`, `executors {slots_used: 2 tasks {table: "lake.db.a"}}`)
	f.requireAnswer(caller, "ListPauses", ``,
		`pauses {match: "*"} pauses {match: "lake.*"} pauses {match: "lake.db.a"} pauses {match: "lake.hr"} pauses {match: "*.pay"}`,
		`pauses {match: "*"} pauses {match: "lake.*"} pauses {match: "lake.db.a"}`)
	const policies = `policies {match: "lake" tables: 2 warnings {}} policies {match: "lake.hr"} policies {match: "lake.db" tables: 2}`
	f.requireAnswer(caller, "ListPolicies", ``, policies, `policies {match: "lake" tables: 2} policies {match: "lake.db" tables: 2}`)
	f.requireAnswer(caller, "ListPolicies", `match: "lake.hr.pay"`, `policies {match: "lake"}`, ``)
	f.requireAnswer(caller, "ListRuns", `match: "lake"`, `runs {table: "lake.hr.pay"} runs {table: "lake.db.a"}`, `runs {table: "lake.db.a"}`)
	f.requireAnswer(caller, "ListLedger", `match: "*"`, `entries {table: "lake.hr.pay"}`, ``)
	f.requireAnswer(caller, "ListDroppedTables", `match: "*"`, `tables {name: "lake.hr.pay"}`, ``)
	f.requireAnswer(holding(auth.Admin, "lake.db"), "ListAudit", ``,
		`entries {subject: "lake.db.*"} entries {subject: "lake.db*"} entries {subject: ""}`, `entries {subject: "lake.db.*"}`)
}

func TestErrorsAreRedactedToo(t *testing.T) {
	f := newFixture(t)
	f.serve = func(proto.Message) (proto.Message, error) {
		return nil, fault.New(fault.Transient, "open s3://lake/day=1/f: timeout").WithRemedy("Try again.")
	}
	_, err := f.call(holding(auth.Viewer, ""), "CheckTable", `name: "lake.db.a"`)
	require.EqualError(t, err, "open [hidden]")
	require.Equal(t, fault.Transient, fault.ClassOf(err))
	require.Equal(t, "Try again.", fault.RemedyOf(err))
}

func TestAWiderMatchIsNotSpelledOut(t *testing.T) {
	f := newFixture(t)
	caller := holding(auth.Operator, "lake.db")
	f.requireAnswer(caller, "GetLakeSummary", ``,
		`attention {subject: "/vault.pay|lake.*/" code: "paused" problem {remedy: "Resume '/vault.pay|lake.*/'."}}`,
		`attention {subject: "[hidden]" code: "paused" problem {remedy: "Resume [hidden]"}}`)
	for remedy, want := range map[string]string{
		"`serac resume '/(vault.pay|lake.*)/'` lifts the pause.": "`serac resume [hidden]`",
		"`serac resume '*.pay'` lifts the pause.":                "`serac resume [hidden]`",
		"`serac resume 'lake.*'` lifts the pause.":               "`serac resume 'lake.*'` lifts the pause.",
		"Restore '/data/day=1/f'.":                               "Restore '/data/day=1/f'.",
	} {
		f.serve = func(proto.Message) (proto.Message, error) {
			return nil, fault.New(fault.Unsafe, "it is paused").WithRemedy("%s", remedy)
		}
		_, err := f.call(caller, "StartRun", `table: "lake.db.a"`)
		assert.Equal(t, want, fault.RemedyOf(err))
	}
}

func TestNoClassOfErrorNamesAnotherScope(t *testing.T) {
	f := newFixture(t)
	for _, class := range []fault.Class{fault.Usage, fault.NotFound, fault.Stale} {
		f.serve = func(proto.Message) (proto.Message, error) {
			return nil, fault.New(class, `"lake.db.a" has been seen as vault.hr.pay`)
		}
		_, err := f.call(holding(auth.Operator, "lake.db"), "RestoreTrash", `table: "lake.db.a"`)
		assert.EqualError(t, err, `"lake.db.a" has been seen as [hidden]`)
	}
}

func TestErrorKeepsItsReasonForACallerWithAScope(t *testing.T) {
	f := newFixture(t)
	f.serve = func(proto.Message) (proto.Message, error) {
		return nil, fault.New(fault.Stale, "lake.db.a: a run is under way").WithReason(fault.TableBusy)
	}
	_, err := f.call(holding(auth.Operator, "lake.db"), "StartRun", `table: "lake.db.a"`)
	assert.Equal(t, fault.TableBusy, fault.ReasonOf(err), err)
}

func TestViewersReadWhatOnlyLooksLikeAValue(t *testing.T) {
	f := newFixture(t)
	const misfit = `message: "/etc/serac.yaml, line 3: the match lake.db.x fits no table"`
	for method, response := range map[string]string{
		"ListPolicies": `policies {match: "lake.db.x" warnings {` + misfit + `}}`,
		"GetLakeSummary": `attention {subject: "/etc/serac.yaml, line 3" code: "policy-fits-nothing" problem {` + misfit + `}}
			attention {subject: "*" code: "paused" problem {remedy: "Lift it with serac resume '*'."}}
			attention {subject: "lake.db.in/out log" problem {message: "lake.db.in/out log is critical" remedy: "Run 'lake.db.in/out log' now."}}`,
		"ListRuns": `runs {table: "lake.db.a" problem {message: "the nearest is \"compact.enabled\"" remedy: "Try --set orphans.max-share=100% first."}}`,
	} {
		for _, scope := range []string{"", "lake.db"} {
			f.requireAnswer(holding(auth.Viewer, scope), method, ``, response, response)
		}
	}
}
