package guard

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/redact"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// redactor takes out of a response the values that its caller may not see, and the names of other scopes.
type redactor struct {
	caller
	// catalogs are those whose names, in prose, may begin that of a table that the caller may not view.
	catalogs []string
	// seesValues holds for the part of the response in hand, which is about this table or match, and this policy key.
	seesValues bool
	name, key  string
}

func (c *call) seesAll() bool { return c.rule.role == auth.Service || c.May(auth.Operator, wholeLake) }

func (c *call) redactor() (redactor, error) {
	r := redactor{caller: c.caller}
	r.seesValues = len(c.targets) > 0 && !slices.ContainsFunc(c.targets, func(t target) bool { return !c.May(auth.Operator, t.scope) })
	if len(c.targets) == 1 {
		r.name = c.targets[0].subject
	}
	if c.May(auth.Viewer, wholeLake) {
		return r, nil
	}
	catalogs, err := c.state.Catalogs()
	for _, catalog := range catalogs {
		r.catalogs = append(r.catalogs, catalog.Catalog)
	}
	return r, err
}

func (c *call) redact(response proto.Message) (proto.Message, error) {
	if c.seesAll() {
		return response, nil
	}
	r, err := c.redactor()
	if err != nil {
		return nil, err
	}
	// A service may still hold what it answered with.
	response = proto.Clone(response)
	r.walk(response.ProtoReflect())
	return response, nil
}

func (c *call) redactError(failure error) error {
	if failure == nil || c.seesAll() {
		return failure
	}
	r, err := c.redactor()
	if err != nil {
		return err
	}
	class, message, remedy := fault.ClassOf(failure), fault.Message(failure), fault.RemedyOf(failure)
	if class == fault.NotFound && !c.May(auth.Viewer, wholeLake) {
		// The remedy suggests other names.
		remedy = ""
	}
	// What these quote is the request.
	r.seesValues = r.seesValues || class == fault.NotFound || class == fault.Usage && !strings.Contains(message, redact.WhereKey)
	message, remedy = r.prose(message), r.prose(remedy)
	if _, classed := errors.AsType[*fault.Error](failure); !classed && message == failure.Error() {
		return failure
	}
	return fault.New(class, "%s", message).WithRemedy("%s", remedy).WithReason(fault.ReasonOf(failure))
}

func (r redactor) walk(message protoreflect.Message) {
	r.enter(message.Interface())
	message.Range(func(field protoreflect.FieldDescriptor, held protoreflect.Value) bool {
		switch {
		case field.IsMap():
			held.Map().Range(func(key protoreflect.MapKey, item protoreflect.Value) bool {
				keyed := r
				keyed.key = key.String()
				held.Map().Set(key, keyed.item(field, item))
				return true
			})
		case field.IsList():
			for i := range held.List().Len() {
				held.List().Set(i, r.item(field, held.List().Get(i)))
			}
		default:
			message.Set(field, r.item(field, held))
		}
		return true
	})
}

// enter notes whose values a message holds, and drops what it says of other scopes.
func (r *redactor) enter(message proto.Message) {
	about := func(name string) { r.name, r.seesValues = name, r.May(auth.Operator, auth.ScopeOf(name)) }
	foreignSwitch := func(listed *seracv1.Switch) bool { return !r.knows(listed.Catalog) }
	switch message := message.(type) {
	case *seracv1.Table:
		about(message.Name)
	case *seracv1.DroppedTable:
		about(message.Name)
	case interface{ GetTable() string }:
		about(message.GetTable())
	case *seracv1.Attention:
		about(message.Subject)
		// The subject of this one is a place in a file, and its problem quotes only that and a match.
		if message.Code == "policy-fits-nothing" {
			r.seesValues = true
		} else if !r.knows(message.Subject) {
			message.Subject = redact.Hidden
		}
	case *seracv1.AuditEntry:
		about(message.Subject)
	case *seracv1.PolicyValue:
		r.key = message.Key
	case *seracv1.Policy:
		if about(message.Match); !r.May(auth.Viewer, auth.ScopeOf(message.Match)) {
			message.Warnings = nil
		}
	case *seracv1.CatalogProblem:
		if about(message.Catalog); !r.May(auth.Viewer, message.Catalog) {
			message.Problem = &seracv1.Problem{Message: "the catalog could not be listed in full", Remedy: "A viewer of the whole catalog can see why."}
		}
	case *seracv1.ListTablesResponse:
		message.CatalogProblems = slices.DeleteFunc(message.CatalogProblems, func(listed *seracv1.CatalogProblem) bool { return !r.knows(listed.Catalog) })
	case *seracv1.ListSwitchesResponse:
		message.Switches = slices.DeleteFunc(message.Switches, foreignSwitch)
	case *seracv1.SetSwitchResponse:
		message.Switches = slices.DeleteFunc(message.Switches, foreignSwitch)
	}
}

func (r redactor) item(field protoreflect.FieldDescriptor, item protoreflect.Value) protoreflect.Value {
	switch held := item.Interface().(type) {
	case protoreflect.Message:
		// A policy's warnings quote places, matches and sizes.
		r.seesValues = r.seesValues || field.FullName() == "serac.v1.Policy.warnings"
		r.walk(held)
	case string:
		return protoreflect.ValueOfString(r.text(contentOf(field), held))
	}
	return item
}

func (r redactor) text(kind content, text string) string {
	switch {
	case text == "", kind == plain:
		return text
	case kind == prose:
		return r.prose(text)
	case kind == pattern && r.knows(text), kind != pattern && r.seesValues, kind == setting && plainKey(r.key) != redact.WhereKey:
		return text
	}
	return redact.Hidden
}

var word = regexp.MustCompile(`\S+`)

// prose cuts text off at the first word that could begin something hidden.
func (r redactor) prose(text string) string {
	if !r.seesValues {
		text = redact.Values(text, r.name)
	}
	for _, span := range word.FindAllStringIndex(text, -1) {
		if rest := text[span[0]:]; r.namesAnother(text[span[0]:span[1]], rest) || r.quotesWiderMatch(rest) {
			return redact.Cut(text, span[0])
		}
	}
	return text
}

// quotesWiderMatch reports whether text begins with a pattern, as a command quotes it, that may name other scopes.
func (r redactor) quotesWiderMatch(text string) bool {
	quoted, isQuoted := strings.CutPrefix(text, "'")
	if !isQuoted {
		return false
	}
	match, _, _ := strings.Cut(quoted, "'")
	return auth.ScopeOf(match) != match && !r.knows(match) && policy.CheckMatch(match) == nil
}

// namesAnother reports whether a word, which begins the rest of a text, begins a name in another scope.
func (r redactor) namesAnother(word, rest string) bool {
	const opening, closing = "([`\"'", ")]`\"'.,;:"
	word, rest = strings.TrimRight(strings.TrimLeft(word, opening), closing), strings.TrimLeft(rest, opening)
	return slices.ContainsFunc(r.catalogs, func(catalog string) bool { return strings.HasPrefix(word, catalog+".") }) &&
		!r.knows(word) && !r.May(auth.Viewer, rest)
}
