package page

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/serac-lakehouse/serac/services/internal/page/codec"
	"github.com/serac-lakehouse/serac/services/internal/page/encode"
	"github.com/serac-lakehouse/serac/services/internal/page/format"
	"github.com/serac-lakehouse/serac/services/internal/page/metrics"
	"github.com/serac-lakehouse/serac/services/internal/page/project"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const defaultTargetFileSize = 512 << 20

// plan is how a job's outputs are written, as the table's properties and the memory budget decide.
type plan struct {
	layout       *project.Layout
	budget       budget
	compression  codec.Setting
	rowGroupSize int64
	columns      []encode.Settings
	modes        []metrics.Mode
	// bloomMemory is what the columns' filters take together.
	bloomMemory int64
}

// newPlan gives the job's FullMetrics fields at least the promoted mode.
func newPlan(job *Job, promoted metrics.Mode) (_ *plan, err error) {
	schema := job.Schema
	if job.Lineage {
		schema = iceberg.SchemaWithRowLineage(schema)
	}
	p := &plan{}
	if p.layout, err = project.NewLayout(schema); err != nil {
		return nil, err
	}
	if p.budget, err = newBudget(job.Memory, len(p.layout.Leaves)); err != nil {
		return nil, err
	}
	properties := &writeProperties{all: job.Properties}
	p.compression = properties.compression()
	p.rowGroupSize = min(int64(properties.positive("row-group-size-bytes", 128<<20)), p.budget.rowGroup())
	p.modes = metrics.Modes(p.layout, job.Properties, job.FullMetrics, promoted)
	for i, leaf := range p.layout.Leaves {
		p.columns = append(p.columns, p.settings(leaf, properties))
		if !p.columns[i].Statistics {
			p.modes[i] = min(p.modes[i], metrics.Counts)
		}
	}
	p.fitBloomFilters()
	return p, properties.err
}

func (p *plan) settings(leaf *project.Node, properties *writeProperties) encode.Settings {
	ofColumn := ".column." + leaf.Path
	settings := encode.Settings{
		Leaf:        leaf.Leaf,
		Compression: p.compression,
		PageType:    properties.pageType(),
		PageSize:    min(properties.positive("page-size-bytes", 1<<20), p.budget.pageSize()),
		PageRows:    properties.positive("page-row-limit", 20_000),
		MaxPageSize: p.budget.limits().Page,
		Statistics:  properties.flag("stats-enabled"+ofColumn, true),
	}
	// Java gives fixed-length columns no dictionary, and its vectorized reader has had faults with those that do: wrong
	// decimals before Iceberg 1.7 in a chunk that turns plain, and no uuids at all before 1.10.
	hasDictionary := leaf.Leaf.Type != format.FixedLenByteArray && !strings.EqualFold(properties.all["parquet.enable.dictionary"], "false")
	if properties.flag("dict-encoding-enabled"+ofColumn, hasDictionary) {
		settings.DictionarySize = min(properties.positive("dict-size-bytes", 2<<20), settings.MaxPageSize/2)
	}
	if properties.flag("bloom-filter-enabled"+ofColumn, false) && leaf.Leaf.Type != format.Boolean {
		settings.Bloom = encode.Bloom{
			MaxBytes:       properties.positive("bloom-filter-max-bytes", 1<<20),
			FalsePositives: properties.fraction("bloom-filter-fpp"+ofColumn, 0.01),
		}
	}
	return settings
}

// fitBloomFilters makes filters smaller if it must, which costs precision but never a row.
func (p *plan) fitBloomFilters() {
	var filters []*encode.Bloom
	for i := range p.columns {
		if p.columns[i].Bloom.MaxBytes > 0 {
			filters = append(filters, &p.columns[i].Bloom)
		}
	}
	for _, filter := range filters {
		filter.MaxBytes = min(filter.MaxBytes, int(p.budget.dictionaries()/2)/len(filters))
		p.bloomMemory += int64(filter.MaxBytes)
	}
}

// writeProperties reads the write.parquet properties, and keeps the first error.
type writeProperties struct {
	all iceberg.Properties
	err error
}

func (w *writeProperties) get(name string) string {
	return strings.TrimSpace(w.all["write.parquet."+name])
}

func (w *writeProperties) require(valid bool, name, expected string) {
	if !valid && w.err == nil {
		w.err = fault.New(fault.Unsupported, "the table property write.parquet.%s is %q", name, w.get(name)).
			WithRemedy("Set it to %s, or remove it.", expected)
	}
}

func (w *writeProperties) positive(name string, fallback int) int {
	value, err := strconv.Atoi(cmp.Or(w.get(name), strconv.Itoa(fallback)))
	w.require(err == nil && value > 0, name, "a positive whole number")
	return value
}

func (w *writeProperties) fraction(name string, fallback float64) float64 {
	if w.get(name) == "" {
		return fallback
	}
	value, err := strconv.ParseFloat(w.get(name), 64)
	w.require(err == nil && value > 0 && value < 1, name, "a number between 0 and 1")
	return value
}

func (w *writeProperties) flag(name string, fallback bool) bool {
	if w.get(name) == "" {
		return fallback
	}
	return strings.EqualFold(w.get(name), "true")
}

func (w *writeProperties) compression() codec.Setting {
	id, known := codec.Parse(cmp.Or(w.get("compression-codec"), "zstd"))
	w.require(known, "compression-codec", "zstd, snappy, gzip, lz4, brotli or uncompressed")
	level, err := strconv.Atoi(cmp.Or(w.get("compression-level"), "0"))
	w.require(err == nil, "compression-level", "a whole number")
	return codec.Setting{Codec: id, Level: level}
}

// pageType takes both Java's spelling and iceberg-go's.
func (w *writeProperties) pageType() format.PageType {
	version := strings.TrimPrefix(strings.ToLower(w.get("page-version")), "v")
	w.require(version == "" || version == "1" || version == "2", "page-version", "v1 or v2")
	if version == "2" {
		return format.DataPageV2
	}
	return format.DataPage
}
