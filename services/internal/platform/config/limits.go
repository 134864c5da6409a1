package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const catalogLimits = "limits.catalogs."

// Limit bounds the automatic runs of the lake or of one catalog.
type Limit struct {
	ConcurrentRuns int
	BytesPerDay    int64
}

// Limits bound automatic runs.
type Limits struct {
	Limit
	// Catalogs hold within the lake's limit. A zero in one stands for the lake's value.
	Catalogs map[string]Limit
}

func defaultLimits() Limits { return Limits{Limit: Limit{ConcurrentRuns: 8, BytesPerDay: 1 << 40}} }

func (l *Limits) setters() map[string]setter { return l.settersUnder("limits.") }

func (l *Limit) settersUnder(prefix string) map[string]setter {
	return map[string]setter{
		prefix + "concurrent-runs": into(&l.ConcurrentRuns, policy.ParseCount),
		prefix + "bytes-per-day":   into(&l.BytesPerDay, policy.ParseSize),
	}
}

func (f file) readLimits(config *Config, section field) error {
	settings, err := f.flatten([]field{section})
	if err != nil {
		return err
	}
	for _, setting := range settings {
		if err := f.readLimit(&config.Limits, setting); err != nil {
			return err
		}
	}
	return nil
}

func (f file) readLimit(limits *Limits, setting setting) error {
	catalog := "NAME"
	rest, ofCatalog := strings.CutPrefix(setting.key, catalogLimits)
	if ofCatalog {
		if catalog = rest; strings.Contains(rest, ".") {
			catalog = rest[:strings.LastIndex(rest, ".")]
		}
	}
	own := limits.Catalogs[catalog]
	setters := own.settersUnder(catalogLimits + catalog + ".")
	maps.Copy(setters, limits.setters())
	set, keys := setters[setting.key], slices.Sorted(maps.Keys(setters))
	switch {
	case setting.isEmptySectionOf(keys):
		return nil
	case set == nil:
		return f.unknownKey(setting.line, setting.key, keys)
	}
	if err := set(setting.text); err != nil {
		return f.errorAt(setting.line, "%s: %w", setting.key, err)
	}
	if ofCatalog {
		put(&limits.Catalogs, catalog, own)
	}
	return nil
}
