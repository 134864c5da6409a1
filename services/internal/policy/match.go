package policy

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const maxMatchLength = 1024

// TableName joins a table's catalog, namespace and name as users write them.
func TableName(catalog string, namespace []string, name string) string {
	return strings.Join(slices.Concat([]string{catalog}, namespace, []string{name}), ".")
}

// NameOf is the TableName of an identity.
func NameOf(table *seracv1.TableIdentity) string {
	return TableName(table.GetCatalog(), table.GetNamespace(), table.GetName())
}

// Match selects tables by name: a catalog, a namespace, a table, a glob for any of them, in which * is any text and ?
// any one character, or a regular expression between slashes for the whole name. The zero Match selects every table.
type Match struct {
	// literal is the text before the first wildcard.
	literal string
	pattern *regexp.Regexp
	// inner is text that every name of the pattern holds. Looking for it first spares most names the pattern.
	inner string
	// spelled counts the bytes of a name that the match spells out.
	spelled int
	invalid bool
}

// ParseMatch reads a match. One that CheckMatch refuses selects nothing.
func ParseMatch(text string) Match {
	match, err := parseMatch(text)
	if err != nil {
		return Match{literal: text, invalid: true}
	}
	return match
}

// CheckMatch returns a fault.Usage for a match that is too long, or whose regular expression is not valid.
func CheckMatch(text string) error {
	_, err := parseMatch(text)
	return err
}

func parseMatch(text string) (Match, error) {
	text = strings.ToValidUTF8(strings.TrimSpace(text), "\uFFFD")
	if len(text) > maxMatchLength {
		return Match{}, fault.New(fault.Usage, "the match is %d bytes long, and the most is %d", len(text), maxMatchLength)
	}
	if strings.HasPrefix(text, "/") {
		return parseExpression(text)
	}
	wildcard := strings.IndexAny(text, "*?")
	if wildcard < 0 {
		return Match{literal: text, spelled: len(text)}, nil
	}
	pattern := strings.NewReplacer(`\*`, `.*`, `\?`, `.`).Replace(regexp.QuoteMeta(text))
	match := Match{literal: text[:wildcard], pattern: regexp.MustCompile(`(?s)^` + pattern + `(\.|$)`)}
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '*' || r == '?' }) {
		if match.spelled += len(part); len(part) >= len(match.inner) {
			match.inner = part
		}
	}
	return match, nil
}

func parseExpression(text string) (Match, error) {
	expression, isClosed := strings.CutSuffix(text[1:], "/")
	if !isClosed || expression == "" {
		return Match{}, fault.New(fault.Usage, "the match %q starts with a slash, and is no regular expression between two", text).
			WithRemedy(`Write it as /prod\.raw_.*/.`)
	}
	tree, err := syntax.Parse(expression, syntax.Perl|syntax.DotNL)
	var match Match
	if err == nil {
		match.pattern, err = regexp.Compile(`^(?:` + tree.String() + `)$`)
	}
	if err != nil {
		if cause, isSyntax := errors.AsType[*syntax.Error](err); isSyntax {
			err = errors.New(cause.Code.String())
		}
		return Match{}, fault.New(fault.Usage, "the match %s is not a valid regular expression: %w", text, err).
			WithRemedy("The syntax is RE2's. For a glob, leave out the slashes.")
	}
	match.spelled = spelledBy(tree)
	parts := []*syntax.Regexp{tree}
	if tree.Op == syntax.OpConcat {
		parts = tree.Sub
	}
	if len(parts) > 1 && parts[0].Op == syntax.OpBeginText {
		parts = parts[1:]
	}
	for i, part := range parts {
		if part.Op != syntax.OpLiteral || part.Flags&syntax.FoldCase != 0 {
			continue
		}
		literal := string(part.Rune)
		if i == 0 {
			match.literal = literal
		}
		if len(literal) >= len(match.inner) {
			match.inner = literal
		}
	}
	return match, nil
}

// spelledBy counts the literal text on the shortest way through an expression.
func spelledBy(tree *syntax.Regexp) (total int) {
	var counts []int
	for _, part := range tree.Sub {
		count := spelledBy(part)
		counts, total = append(counts, count), total+count
	}
	switch tree.Op {
	case syntax.OpLiteral:
		return len(string(tree.Rune))
	case syntax.OpAlternate:
		return slices.Min(counts)
	case syntax.OpRepeat:
		return total * tree.Min
	case syntax.OpStar, syntax.OpQuest:
		return 0
	default:
		return total
	}
}

// Prefix returns text that every selected name starts with.
func (m Match) Prefix() string { return m.literal }

// Scope returns the narrowest catalog, namespace or table that is sure to hold every selected name, or "" for the lake.
func (m Match) Scope() string {
	if m.pattern != nil {
		return parentOf(m.literal)
	}
	return m.literal
}

// Selects reports whether the table of this name matches.
func (m Match) Selects(name string) bool {
	rest, hasPrefix := strings.CutPrefix(name, m.literal)
	switch {
	case !hasPrefix || m.invalid:
		return false
	case m.pattern != nil:
		return strings.Contains(name, m.inner) && m.pattern.MatchString(name)
	default:
		return m.literal == "" || rest == "" || rest[0] == '.'
	}
}

// MaySelectUnder reports whether a catalog, or a "catalog.namespace", can hold a table that matches.
func (m Match) MaySelectUnder(parent string) bool {
	if m.pattern != nil && strings.HasPrefix(parent, m.literal) {
		return true
	}
	return !m.invalid && strings.HasPrefix(m.literal, parent+".") || m.Selects(parent)
}

// specificity counts what is spelled out, and ranks a name above a pattern that spells as much.
func (m Match) specificity() int {
	if m.pattern != nil {
		return 2*m.spelled - 1
	}
	return 2 * m.spelled
}
