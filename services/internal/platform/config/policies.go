package config

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/serac-lakehouse/serac/services/internal/policy"
)

func (f file) readPolicies(config *Config, section *yaml.Node) error {
	if section.Kind != yaml.SequenceNode && !isNull(section) {
		return f.errorAt(section.Line, `"policies" must be a list`).WithRemedy(`Start each policy with "- match:".`)
	}
	for _, item := range section.Content {
		rule, err := f.readRule(resolve(item))
		if err != nil {
			return err
		}
		config.Policies = append(config.Policies, rule)
	}
	return nil
}

func (f file) readRule(item *yaml.Node) (policy.Rule, error) {
	settings, err := f.settings(item, "a policy")
	if err != nil {
		return policy.Rule{}, err
	}
	rule := policy.Rule{Settings: policy.Settings{}}
	keys := append(policy.Keys(), "match")
	for _, setting := range settings {
		switch {
		case setting.isEmptySectionOf(keys):
		case !slices.Contains(keys, setting.key):
			return policy.Rule{}, f.unknownKey(setting.line, setting.key, keys)
		case setting.isList:
			return policy.Rule{}, f.errorAt(setting.line, "%s takes one value, not a list", setting.key)
		case setting.key == "match":
			rule.Match = strings.TrimSpace(setting.text)
		default:
			if _, err := policy.Parse(policy.Settings{setting.key: setting.text}); err != nil {
				return policy.Rule{}, f.errorAt(setting.line, "%w", err)
			}
			rule.Settings[setting.key] = setting.text
		}
	}
	if rule.Match == "" {
		return policy.Rule{}, f.errorAt(item.Line, `the policy has no "match"`).
			WithRemedy(`Name a catalog, a namespace or a table, or write match: "*" for every table.`)
	}
	return rule, nil
}
