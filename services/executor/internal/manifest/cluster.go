package manifest

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/serac-lakehouse/serac/services/internal/lake/container"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/partition"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/plan"
)

const (
	sampledEntries = 1000
	maxSections    = 128
)

// Clustering rewrites manifests of one family so that each holds a range of partitions, in order. Entries of one
// partition are alike, so side by side they compress better.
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
	outputs, err := c.countOutputs(ctx, files)
	if err != nil {
		return nil, err
	}
	places := assign(files, outputs, c.sections())
	// An output's open blocks may take more than its content does, and deflate needs about a megabyte.
	open := int(max(1, c.Memory/(5*c.TargetSize/2+1<<20)))
	var written []iceberg.ManifestFile
	for first := 0; first < outputs; first += open {
		manifests, err := c.pass(ctx, places, first, min(outputs, first+open))
		if err != nil {
			return nil, err
		}
		written = append(written, manifests...)
	}
	return written, nil
}

// sections is the number of ranges of partitions that an output keeps apart.
func (c Clustering) sections() int {
	return int(min(maxSections, max(1, c.TargetSize/container.BlockBytes)))
}

func (c Clustering) newWriter() *Writer {
	return NewWriter(c.Inventory, c.Store, plan.FamilyOf(c.Inputs[0]), c.Inventory.Snapshot.SnapshotID, math.MaxInt64)
}

// countOutputs encodes a sample, since the size of small inputs is mostly their headers.
func (c Clustering) countOutputs(ctx context.Context, files []*inventory.File) (int, error) {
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
	header, sampled, enough := sample.current.Len(), 0, errors.New("the sample is complete")
	places := assign(files[:min(len(files), sampledEntries)], 1, c.sections())
	err := inventory.LiveEntries(ctx, c.Store, c.Inputs, func(entry inventory.Entry) error {
		if sampled == sampledEntries {
			return enough
		}
		sampled++
		return sample.keepIn(ctx, places[sampled-1].section, entry)
	})
	if err != nil && !errors.Is(err, enough) {
		return 0, err
	}
	bytes := (int64(len(sample.current.Content())) - header) * int64(len(files)) / int64(sampled)
	return min(len(files), int(plan.ManifestOutputs(bytes, max(c.TargetSize-header, c.TargetSize/4, 1)))), nil
}

// place is where an entry goes.
type place struct{ output, section int }

// assign deals files out evenly, in partition order, and returns the place of each.
func assign(files []*inventory.File, outputs, sections int) []place {
	indexes := map[partition.Key][]int{}
	for i, file := range files {
		indexes[file.Partition] = append(indexes[file.Partition], i)
	}
	places, dealt := make([]place, len(files)), 0
	for _, key := range slices.SortedFunc(maps.Keys(indexes), partition.Key.Compare) {
		firstSection := dealt * outputs * sections / len(files)
		for _, i := range indexes[key] {
			output := dealt * outputs / len(files)
			places[i], dealt = place{output: output, section: max(0, firstSection-output*sections)}, dealt+1
		}
	}
	return places
}

// pass writes the outputs from first up to end, reading only the inputs that have an entry for them.
func (c Clustering) pass(ctx context.Context, all []place, first, end int) ([]iceberg.ManifestFile, error) {
	wanted := func(at place) bool { return at.output >= first && at.output < end }
	var inputs []*inventory.Manifest
	var places []place
	for _, manifest := range c.Inputs {
		own := all[:len(manifest.Files)]
		if all = all[len(own):]; slices.ContainsFunc(own, wanted) {
			inputs, places = append(inputs, manifest), append(places, own...)
		}
	}
	writers := make([]*Writer, end-first)
	for i := range writers {
		writers[i] = c.newWriter()
	}
	err := inventory.LiveEntries(ctx, c.Store, inputs, func(entry inventory.Entry) error {
		at := places[0]
		if places = places[1:]; !wanted(at) {
			return nil
		}
		return writers[at.output-first].keepIn(ctx, at.section, entry)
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
