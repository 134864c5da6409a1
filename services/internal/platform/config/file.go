package config

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

const pyIcebergFileName = ".pyiceberg.yaml"

// file reads the sections of one configuration file.
type file struct {
	path string
	// catalogsOnly is for a file of PyIceberg's that nobody named: its other keys are not ours to judge.
	catalogsOnly bool
}

func (f file) readInto(config *Config) error {
	root, err := f.parse()
	if err != nil {
		return err
	}
	sections, err := f.fields(root, "the file")
	if err != nil {
		return err
	}
	for _, section := range sections {
		if err := f.readSection(config, section); err != nil {
			return err
		}
	}
	return nil
}

func (f file) readSection(config *Config, section field) error {
	first, _, _ := strings.Cut(section.key, ".")
	switch {
	case strings.EqualFold(section.key, "catalog"):
		return f.readCatalogs(config, section.value)
	case f.catalogsOnly && isSection(first):
		// Passing over a policy that turns a table off would be worse than stopping.
		return f.errorAt(section.line, "%q is Serac's key, and this file was read only for its catalogs", section.key).
			WithRemedy("Name the file with --config.")
	case f.catalogsOnly, isPyIcebergKey(section.key):
		return nil
	case section.key == "policies":
		return f.readPolicies(config, section.value)
	case first == "auth":
		return f.readAuth(config, section)
	case section.key == "webhooks":
		return f.readWebhooks(config, section)
	case section.key == "telemetry":
		return f.readTelemetry(config, section)
	case section.key == sourcesKey:
		return f.readSources(config, section)
	case first == "limits":
		return f.readLimits(config, section)
	case !isSection(section.key) && !strings.Contains(section.key, "."):
		return f.unknownKey(section.line, section.key, sectionNames())
	}
	return f.readSettings(config, section)
}

func (f file) readSettings(config *Config, section field) error {
	settings, err := f.flatten([]field{section})
	if err != nil {
		return err
	}
	setters := config.setters()
	keys := slices.Sorted(maps.Keys(setters))
	for _, setting := range settings {
		set, known := setters[setting.key], slices.Concat(catalogSwitchKeys(setting.key), keys, []string{sourcesKey})
		if set == nil {
			set = config.Switches.catalogSetter(setting.key)
		}
		if set == nil {
			set = config.Telemetry.aliasSetter(setting.key)
		}
		if set != nil {
			if err := set(setting.text); err != nil {
				return f.errorAt(setting.line, "%s: %w", setting.key, err)
			}
		} else if !setting.isEmptySectionOf(known) {
			return f.unknownKey(setting.line, setting.key, known)
		}
	}
	return nil
}

func (f file) readCatalogs(config *Config, section *yaml.Node) error {
	catalogs, err := f.fields(section, `"catalog"`)
	if err != nil {
		return err
	}
	for _, catalog := range catalogs {
		if catalog.value.Kind != yaml.MappingNode {
			return f.errorAt(catalog.line, `each entry under "catalog" must be a name that holds properties`).
				WithRemedy(`Write it as catalog: {lake: {uri: "..."}}.`)
		}
		properties, err := f.settings(catalog.value, "a catalog")
		if err != nil {
			return err
		}
		config.Catalogs[catalog.key] = map[string]string{}
		for _, property := range properties {
			config.Catalogs[catalog.key][strings.ToLower(property.key)] = property.text
		}
	}
	return nil
}

// expandsVariables is false for PyIceberg's own file, where "${" is plain text.
func (f file) expandsVariables() bool {
	return filepath.Base(f.path) != pyIcebergFileName
}

func (f file) unknownKey(line int, key string, known []string) error {
	// Without a space after its colon, a value is read as part of the key.
	key, _, _ = strings.Cut(key, ":")
	if slices.Contains(known, key) {
		return f.errorAt(line, "%s needs a space after its colon", key)
	}
	return f.errorAt(line, "unknown key %q; the nearest is %q", key, words.Nearest(key, known))
}

func (f file) errorAt(line int, format string, args ...any) *fault.Error {
	return fault.New(fault.Usage, "%s, line %d: "+format, append([]any{f.path, line}, args...)...)
}

func sectionNames() []string {
	names := []string{"auth", "catalog", "limits", "policies", "webhooks"}
	for key := range new(Config).setters() {
		section, _, _ := strings.Cut(key, ".")
		names = append(names, section)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func isSection(key string) bool { return slices.Contains(sectionNames(), key) }

// isPyIcebergKey knows the top-level keys that PyIceberg reads, so that one file can serve both programs.
func isPyIcebergKey(key string) bool {
	return slices.Contains([]string{
		"default-catalog", "max-workers", "manifest-cache-size",
		"legacy-current-snapshot-id", "downcast-ns-timestamp-to-us-on-write",
	}, strings.ToLower(key))
}
