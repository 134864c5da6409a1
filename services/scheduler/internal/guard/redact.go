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
)

const hidden = "[hidden]"

// redactor takes out of a response the values that its caller may not see, and the names of other scopes.
type redactor struct {
	caller
	// catalogs are those whose names, in prose, may begin that of a table that the caller may not view.
	catalogs []string
	// seesValues holds for the part of the response in hand, and key is the policy key that it is about.
	seesValues bool
	key        string
}

func (c *call) seesAll() bool { return c.rule.role == auth.Service || c.May(auth.Operator, wholeLake) }

func (c *call) redactor() (redactor, error) {
	r := redactor{caller: c.caller}
	r.seesValues = len(c.targets) > 0 && !slices.ContainsFunc(c.targets, func(t target) bool { return !c.May(auth.Operator, t.scope) })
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
	switch {
	case class == fault.NotFound && !c.May(auth.Viewer, wholeLake):
		// The remedy suggests other names.
		remedy = ""
	case class == fault.NotFound, class == fault.Usage && !strings.Contains(message, whereKey):
		// These quote the request.
		return failure
	default:
		message, remedy = r.prose(message), r.prose(remedy)
	}
	if _, classed := errors.AsType[*fault.Error](failure); !classed && message == failure.Error() {
		return failure
	}
	return fault.New(class, "%s", message).WithRemedy("%s", remedy)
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
	about := func(scope string) { r.seesValues = r.May(auth.Operator, scope) }
	foreignSwitch := func(listed *seracv1.Switch) bool { return !r.knows(listed.Catalog) }
	switch message := message.(type) {
	case *seracv1.Table:
		about(message.Name)
	case *seracv1.DroppedTable:
		about(message.Name)
	case interface{ GetTable() string }:
		about(message.GetTable())
	case interface{ GetSubject() string }:
		about(ScopeOf(message.GetSubject()))
	case *seracv1.PolicyValue:
		r.key = message.Key
	case *seracv1.Policy:
		if about(ScopeOf(message.Match)); !r.May(auth.Viewer, ScopeOf(message.Match)) {
			message.Tables, message.Warnings = 0, nil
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
	case kind == pattern && r.knows(text), kind != pattern && r.seesValues, kind == setting && plainKey(r.key) != whereKey:
		return text
	}
	return hidden
}

var (
	word = regexp.MustCompile(`\S+`)
	// valueMark is in every location, partition and quotation.
	valueMark = regexp.MustCompile(`[/\\="]|^\W*'`)
)

// prose cuts text off at the first word that could begin something hidden. Where that ends cannot be told, since
// values and names may hold spaces.
func (r redactor) prose(text string) string {
	followsWhere := false
	for _, span := range word.FindAllStringIndex(text, -1) {
		next := text[span[0]:span[1]]
		if !r.seesValues && (followsWhere || valueMark.MatchString(next)) || r.namesAnother(next, text[span[0]:]) {
			return text[:span[0]] + hidden
		}
		followsWhere = strings.Contains(next, whereKey)
	}
	return text
}

// namesAnother reports whether a word, which begins the rest of a text, begins a name in another scope.
func (r redactor) namesAnother(word, rest string) bool {
	const opening, closing = "([`\"'", ")]`\"'.,;:"
	word, rest = strings.TrimRight(strings.TrimLeft(word, opening), closing), strings.TrimLeft(rest, opening)
	return slices.ContainsFunc(r.catalogs, func(catalog string) bool { return strings.HasPrefix(word, catalog+".") }) &&
		!r.knows(word) && !r.May(auth.Viewer, rest)
}
