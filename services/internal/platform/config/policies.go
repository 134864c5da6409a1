package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// ReadPolicies reads a file that is a list of policies, or has one as its "policies" section. Any other section of
// a configuration file is passed over, so that the variables which it needs do not have to be set.
func ReadPolicies(path string) ([]policy.Rule, error) {
	f := file{path: path}
	list, err := f.parse()
	if err != nil {
		return nil, err
	}
	if list.Kind != yaml.SequenceNode {
		if list, err = f.policiesSection(list); err != nil {
			return nil, err
		}
	}
	rules, err := f.readRules(list)
	if err == nil && len(rules) == 0 {
		return nil, fault.New(fault.Usage, "%s holds no policies", path).WithRemedy(`Start each policy with "- match:".`)
	}
	return rules, err
}

func (f file) policiesSection(root *yaml.Node) (*yaml.Node, error) {
	sections, err := f.fields(root, "the file")
	if err != nil {
		return nil, err
	}
	list := &yaml.Node{}
	for _, section := range sections {
		name, _, _ := strings.Cut(section.key, ".")
		switch {
		case section.key == "policies":
			list = section.value
		case section.key == "match":
			return nil, f.errorAt(section.line, "the policies must be a list").WithRemedy(`Start each policy with "- match:".`)
		case !isSection(name) && !isPyIcebergKey(name):
			return nil, f.unknownKey(section.line, section.key, sectionNames())
		}
	}
	return list, nil
}

// readPolicies also checks the policies against each other. Those for the API are checked by the server, which knows
// what they inherit.
func (f file) readPolicies(config *Config, section *yaml.Node) (err error) {
	if config.Policies, err = f.readRules(section); err != nil {
		return err
	}
	index := policy.NewIndex(config.Policies)
	for position := range config.Policies {
		if err := index.CheckConflicts(position); err != nil {
			return err
		}
	}
	return nil
}

func (f file) readRules(list *yaml.Node) (rules []policy.Rule, err error) {
	if list.Kind != yaml.SequenceNode && !isNull(list) {
		return nil, f.errorAt(list.Line, `"policies" must be a list`).WithRemedy(`Start each policy with "- match:".`)
	}
	keys := append(policy.Keys(), "match")
	for _, item := range list.Content {
		rule, err := f.readRule(resolve(item), keys)
		if err != nil {
			return nil, err
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

func (f file) readRule(item *yaml.Node, keys []string) (policy.Rule, error) {
	settings, err := f.settings(item, "a policy")
	if err != nil {
		return policy.Rule{}, err
	}
	rule := policy.Rule{Settings: policy.Settings{}, KeyPlaces: map[string]string{}}
	lines := map[string]int{}
	for _, setting := range settings {
		// A key that was merged in from an anchor lies above the policy, and may be overridden.
		if earlier := lines[setting.key]; earlier >= item.Line {
			return policy.Rule{}, f.errorAt(setting.line, "%s is also set at line %d", setting.key, earlier)
		}
		lines[setting.key] = setting.line
		switch {
		case setting.isEmptySectionOf(keys) && !slices.Contains(keys, setting.key):
		case !slices.Contains(keys, setting.key):
			return policy.Rule{}, f.unknownKey(setting.line, setting.key, keys)
		case setting.isList && !policy.TakesList(setting.key):
			return policy.Rule{}, f.errorAt(setting.line, "%s takes one value, not a list", setting.key)
		case setting.key == "match":
			rule.Match, rule.Place = strings.TrimSpace(setting.text), f.place(setting.line)
			err = policy.CheckMatch(rule.Match)
		default:
			text := restoreOff(setting)
			rule.Settings[setting.key], rule.KeyPlaces[setting.key] = text, f.place(setting.line)
			err = policy.CheckSetting(setting.key, text)
		}
		if err != nil {
			return policy.Rule{}, f.errorAt(setting.line, "%w", err)
		}
	}
	if rule.Match == "" {
		return policy.Rule{}, f.errorAt(item.Line, `the policy has no "match"`).
			WithRemedy(`Name a catalog, a namespace or a table, or write match: "*" for every table.`)
	}
	return rule, nil
}

// restoreOff undoes what Helm, Ansible and other tools of YAML 1.1 do to a bare off.
func restoreOff(s setting) string {
	if s.text == "false" && policy.CheckSetting(s.key, s.text) != nil && policy.CheckSetting(s.key, "off") == nil {
		return "off"
	}
	return s.text
}

// place leaves out the directory, since callers of the API read it.
func (f file) place(line int) string { return fmt.Sprintf("%s, line %d", filepath.Base(f.path), line) }
