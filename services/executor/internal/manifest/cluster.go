package manifest

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/partition"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/plan"
)

const sampledEntries = 1000

// Clustering rewrites manifests of one family so that each holds a range of partitions.
type Clustering struct {
	Inventory *inventory.Inventory
	Store     storage.Store
	Inputs    []*inventory.Manifest
	// TargetSize is the size of an output, and Memory bounds the outputs that are open at once.
	TargetSize, Memory int64
}

// Run writes the new manifests. The inventory already tells where each entry belongs in partition order, so
// entries stream straight to their manifest and none is held for sorting.
func (c Clustering) Run(ctx context.Context) ([]iceberg.ManifestFile, error) {
	var files []*inventory.File
	for _, manifest := range c.Inputs {
		files = append(files, manifest.Files...)
	}
	if len(files) == 0 {
		return nil, nil
	}
	outputs, err := c.countOutputs(ctx, len(files))
	if err != nil {
		return nil, err
	}
	destinations := assign(files, outputs)
	// A buffer may grow to twice its content, and deflate needs about a megabyte.
	open := int(max(1, c.Memory/(2*c.TargetSize+1<<20)))
	var written []iceberg.ManifestFile
	for first := 0; first < outputs; first += open {
		manifests, err := c.pass(ctx, destinations, first, min(outputs, first+open))
		if err != nil {
			return nil, err
		}
		written = append(written, manifests...)
	}
	return written, nil
}

func (c Clustering) newWriter() *Writer {
	return NewWriter(c.Inventory, c.Store, plan.FamilyOf(c.Inputs[0]), c.Inventory.Snapshot.SnapshotID, math.MaxInt64)
}

// countOutputs encodes a sample, since the size of small inputs is mostly their headers.
func (c Clustering) countOutputs(ctx context.Context, entries int) (int, error) {
	var inputBytes int64
	for _, manifest := range c.Inputs {
		inputBytes += manifest.Length()
	}
	if plan.ManifestOutputs(inputBytes, c.TargetSize) == 1 {
		return 1, nil
	}
	sample := c.newWriter()
	if err := sample.start(); err != nil {
		return 0, err
	}
	header, sampled, enough := sample.current.Len(), int64(0), errors.New("the sample is complete")
	err := inventory.LiveEntries(ctx, c.Store, c.Inputs, func(entry inventory.Entry) error {
		if sampled == sampledEntries {
			return enough
		}
		sampled++
		return sample.Keep(ctx, entry)
	})
	if err != nil && !errors.Is(err, enough) {
		return 0, err
	}
	bytes := (int64(len(sample.current.Content())) - header) * int64(entries) / sampled
	return min(entries, int(plan.ManifestOutputs(bytes, max(c.TargetSize-header, c.TargetSize/4, 1)))), nil
}

// assign deals files out evenly, in partition order, and returns the output of each.
func assign(files []*inventory.File, outputs int) map[*inventory.File]int {
	byPartition := inventory.ByPartition(files)
	destinations := make(map[*inventory.File]int, len(files))
	for _, key := range slices.SortedFunc(maps.Keys(byPartition), partition.Key.Compare) {
		for _, file := range byPartition[key] {
			destinations[file] = len(destinations) * outputs / len(files)
		}
	}
	return destinations
}

// pass writes the outputs from first up to end, reading only the inputs that have an entry for them.
func (c Clustering) pass(ctx context.Context, destinations map[*inventory.File]int, first, end int) ([]iceberg.ManifestFile, error) {
	wanted := func(file *inventory.File) bool { return destinations[file] >= first && destinations[file] < end }
	var inputs []*inventory.Manifest
	for _, manifest := range c.Inputs {
		if slices.ContainsFunc(manifest.Files, wanted) {
			inputs = append(inputs, manifest)
		}
	}
	writers := make([]*Writer, end-first)
	for i := range writers {
		writers[i] = c.newWriter()
	}
	err := inventory.LiveEntries(ctx, c.Store, inputs, func(entry inventory.Entry) error {
		if !wanted(entry.File) {
			return nil
		}
		return writers[destinations[entry.File]-first].Keep(ctx, entry)
	})
	if err != nil {
		return nil, err
	}
	var written []iceberg.ManifestFile
	for _, writer := range writers {
		manifests, err := writer.Close(ctx)
		if err != nil {
			return nil, err
		}
		written = append(written, manifests...)
	}
	return written, nil
}
