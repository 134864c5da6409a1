package manifest

import (
	"context"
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
	sample := c.newWriter()
	var err error
	if sample.current, err = sample.start(); err != nil {
		return 0, err
	}
	header, sampled := int64(sample.buffer.Len()), int64(0)
	var inputBytes int64
	for _, manifest := range c.Inputs {
		inputBytes += manifest.Length()
	}
	if plan.ManifestOutputs(inputBytes, c.TargetSize) == 1 {
		return 1, nil
	}
	for entry, err := range inventory.LiveEntries(ctx, c.Store, c.Inputs) {
		if err == nil {
			err = sample.current.Existing(entry)
		}
		if err != nil {
			return 0, err
		}
		if sampled++; sampled == sampledEntries {
			break
		}
	}
	if err := sample.current.Close(); err != nil {
		return 0, err
	}
	bytes := (int64(sample.buffer.Len()) - header) * int64(entries) / sampled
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
	var files []*inventory.File
	for _, manifest := range c.Inputs {
		if slices.ContainsFunc(manifest.Files, wanted) {
			inputs, files = append(inputs, manifest), append(files, manifest.Files...)
		}
	}
	writers := make([]*Writer, end-first)
	for i := range writers {
		writers[i] = c.newWriter()
	}
	for entry, err := range inventory.LiveEntries(ctx, c.Store, inputs) {
		if err == nil && wanted(files[0]) {
			err = writers[destinations[files[0]]-first].Write(ctx, iceberg.EntryStatusEXISTING, entry)
		}
		if err != nil {
			return nil, err
		}
		files = files[1:]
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
