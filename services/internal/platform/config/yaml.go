package config

import (
	"bytes"
	"errors"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// field is one key of a YAML mapping.
type field struct {
	key   string
	line  int
	value *yaml.Node
}

// setting is a value as it was typed, under its dotted key. Keeping the text means that "007" stays "007".
type setting struct {
	key  string
	line int
	// text holds a list's items with commas between them.
	text   string
	isList bool
}

// isEmptySectionOf recognises a heading whose keys have all been commented out.
func (s setting) isEmptySectionOf(keys []string) bool {
	return s.text == "" && slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(key, s.key+".") })
}

// parse returns the file's one document.
func (f file) parse() (*yaml.Node, error) {
	content, err := os.ReadFile(f.path)
	if err != nil {
		return nil, fault.New(fault.Usage, "cannot %w", err)
	}
	root := &yaml.Node{}
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, f.syntaxError(err)
		}
		// Decoding the values is what finds repeated keys and aliases that hold themselves.
		if err := document.Decode(new(any)); err != nil {
			return nil, f.syntaxError(err)
		}
		if next := document.Content[0]; isNull(root) {
			root = next
		} else if !isNull(next) {
			return nil, f.errorAt(document.Line, `a second document starts here`).WithRemedy(`Remove the "---".`)
		}
	}
}

// The YAML library quotes values in a few of its messages.
var quotedValue = regexp.MustCompile("(?s) `.*`|: map\\[.*")

func (f file) syntaxError(err error) error {
	message := strings.NewReplacer("yaml: ", "", "unmarshal errors:\n  ", "", "\n ", ";").Replace(err.Error())
	if strings.Contains(message, "unknown anchor") {
		message = "a value starts with * and names no anchor"
	}
	return fault.New(fault.Usage, "%s is not valid YAML: %s", f.path, quotedValue.ReplaceAllString(message, "")).
		WithRemedy("Use ordinary spaces, not tabs or no-break spaces, and put quotes around values that hold any of * { } [ ] : #.")
}

// fields lists a mapping's keys, those merged in with "<<" first, so that its own override them.
func (f file) fields(mapping *yaml.Node, what string) ([]field, error) {
	if mapping.Kind != yaml.MappingNode && !isNull(mapping) {
		return nil, f.errorAt(mapping.Line, `%s must hold keys and values, as in "key: value"`, what)
	}
	var merged, own []field
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := pair[0], resolve(pair[1])
		if key.Tag != "!!merge" {
			own = append(own, field{key: key.Value, line: key.Line, value: value})
			continue
		}
		for _, source := range slices.Backward(items(value)) {
			inherited, err := f.fields(resolve(source), what)
			if err != nil {
				return nil, err
			}
			merged = append(merged, inherited...)
		}
	}
	return append(merged, own...), nil
}

func (f file) settings(mapping *yaml.Node, what string) ([]setting, error) {
	fields, err := f.fields(mapping, what)
	if err != nil {
		return nil, err
	}
	return f.flatten(fields)
}

// flatten joins nested keys with dots.
func (f file) flatten(fields []field) ([]setting, error) {
	var settings []setting
	for _, field := range fields {
		if field.value.Kind != yaml.MappingNode {
			text, err := f.text(field)
			if err != nil {
				return nil, err
			}
			settings = append(settings, setting{key: field.key, line: field.line, text: text, isList: field.value.Kind == yaml.SequenceNode})
			continue
		}
		nested, err := f.settings(field.value, field.key)
		if err != nil {
			return nil, err
		}
		for _, setting := range nested {
			setting.key = field.key + "." + setting.key
			settings = append(settings, setting)
		}
	}
	return settings, nil
}

func (f file) text(field field) (string, error) {
	var texts []string
	for _, item := range items(field.value) {
		if item = resolve(item); item.Kind != yaml.ScalarNode {
			return "", f.errorAt(field.line, "%s cannot hold a list of sections", field.key)
		}
		if !strings.HasPrefix(item.Tag, "!!") {
			return "", f.errorAt(field.line, "the value of %s starts with !, so it needs quotes", field.key)
		}
		if !isNull(item) {
			texts = append(texts, item.Value)
		}
	}
	return f.expand(strings.Join(texts, ","), field.line)
}

var variableReference = regexp.MustCompile(`\$?\$\{(\w+)\}`)

// expand replaces ${NAME} after the YAML has been parsed, so that what a variable holds is never read as YAML.
func (f file) expand(text string, line int) (expanded string, err error) {
	if !f.expandsVariables() {
		return text, nil
	}
	expanded = variableReference.ReplaceAllStringFunc(text, func(reference string) string {
		if strings.HasPrefix(reference, "$$") {
			return reference[1:]
		}
		name := strings.Trim(reference, "${}")
		value, isSet := os.LookupEnv(name)
		if !isSet {
			err = f.errorAt(line, "the environment variable %s is not set", name)
		}
		return value
	})
	return expanded, err
}

// items returns a list's items, or else the node alone.
func items(node *yaml.Node) []*yaml.Node {
	if node.Kind == yaml.SequenceNode {
		return node.Content
	}
	return []*yaml.Node{node}
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.IsZero() || node.Tag == "!!null" }
