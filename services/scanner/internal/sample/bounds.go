package sample

import (
	"context"
	"maps"
	"runtime"
	"slices"

	"github.com/apache/iceberg-go"
	"golang.org/x/sync/errgroup"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/partition"
)

const (
	batchLength = 1024
	// longestValue keeps a table of long strings from filling the memory. Few differ only beyond it.
	longestValue = 128
)

func (s *sampler) sendPartitions(byPartition map[partition.Key][]*inventory.File) ([]partition.Key, error) {
	keys := slices.SortedFunc(maps.Keys(byPartition), partition.Key.Compare)
	if wanted := s.request.GetPartition(); wanted != "" {
		keys = slices.DeleteFunc(keys, func(key partition.Key) bool { return s.inv.Specs[key.SpecID].Label(key) != wanted })
	}
	s.numbers = make(map[partition.Key]int32, len(keys))
	for chunk := range slices.Chunk(keys, batchLength) {
		batch := &workerv1.PartitionBatch{Extents: newExtents(len(s.outline.GetPartitionFields()))}
		for _, key := range chunk {
			spec := s.inv.Specs[key.SpecID]
			s.numbers[key], batch.Labels = int32(len(s.numbers)), append(batch.Labels, spec.Label(key))
			batch.Outputs = append(batch.Outputs, s.rewrite.outputs[key])
			values := spec.Values(key)
			s.addBySpec(batch.GetExtents(), spec, func(field int) inventory.Extent {
				if values[field] == nil {
					return inventory.Extent{AllNull: true}
				}
				encoded, _ := values[field].MarshalBinary() // No partition value fails to.
				encoded = append([]byte{}, encoded...)
				return inventory.Extent{Lower: encoded, Upper: encoded, NoNull: true}
			})
		}
		if err := s.send(&workerv1.SampleTableResponse{Part: &workerv1.SampleTableResponse_Partitions{Partitions: batch}}); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// addBySpec adds one extent for each of the outline's partition fields. Those that the spec lacks are unknown.
func (s *sampler) addBySpec(all []*workerv1.Extents, spec *partition.Spec, extentOf func(field int) inventory.Extent) {
	found := make([]inventory.Extent, len(all))
	for i, field := range spec.Fields {
		if axis := s.axisOf(field.PartitionField); axis >= 0 {
			found[axis] = extentOf(i)
		}
	}
	for axis, extents := range all {
		addExtent(extents, found[axis])
	}
}

// sendManifests sends the data manifests' summaries, and their files with a reader for each core.
func (s *sampler) sendManifests(ctx context.Context) error {
	manifests := slices.DeleteFunc(slices.Clone(s.inv.Manifests), func(manifest *inventory.Manifest) bool {
		return manifest.ManifestContent() != iceberg.ManifestContentData ||
			!slices.ContainsFunc(manifest.Files, func(file *inventory.File) bool { _, wanted := s.numbers[file.Partition]; return wanted })
	})
	for chunk := range slices.Chunk(manifests, batchLength) {
		batch := &workerv1.ManifestBatch{Count: int32(len(chunk)), Extents: newExtents(len(s.outline.GetPartitionFields()))}
		for _, manifest := range chunk {
			s.addBySpec(batch.GetExtents(), s.inv.Specs[int(manifest.PartitionSpecID())], func(field int) inventory.Extent {
				return summarized(manifest.Partitions(), field)
			})
		}
		if err := s.send(&workerv1.SampleTableResponse{Part: &workerv1.SampleTableResponse_Manifests{Manifests: batch}}); err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	rank := 0
	for share := range slices.Chunk(manifests, max(1, (len(manifests)+runtime.GOMAXPROCS(0)-1)/runtime.GOMAXPROCS(0))) {
		first := rank
		group.Go(func() error { return s.sendFiles(ctx, share, first) })
		for _, manifest := range share {
			rank += len(manifest.Files)
		}
	}
	return group.Wait()
}

func summarized(summaries []iceberg.FieldSummary, field int) inventory.Extent {
	if field >= len(summaries) {
		return inventory.Extent{}
	}
	summary := summaries[field]
	if summary.LowerBound == nil || summary.UpperBound == nil {
		return inventory.Extent{AllNull: summary.ContainsNull}
	}
	return inventory.Extent{Lower: *summary.LowerBound, Upper: *summary.UpperBound, NoNull: !summary.ContainsNull}
}

// sendFiles streams the manifests' entries, the first of which has the given rank.
func (s *sampler) sendFiles(ctx context.Context, manifests []*inventory.Manifest, rank int) error {
	end := rank
	for _, manifest := range manifests {
		end += len(manifest.Files)
	}
	batch := &workerv1.FileBatch{Rank: int64(rank), Extents: newExtents(len(s.fields))}
	return inventory.LiveEntries(ctx, s.inv.Table.Store, manifests, func(entry inventory.Entry) error {
		s.addFile(batch, entry)
		if rank++; len(batch.GetSizes()) < batchLength && rank < end {
			return nil
		}
		full := batch
		batch = &workerv1.FileBatch{Rank: int64(rank), Extents: newExtents(len(s.fields))}
		return s.send(&workerv1.SampleTableResponse{Part: &workerv1.SampleTableResponse_Files{Files: full}})
	})
}

func (s *sampler) addFile(batch *workerv1.FileBatch, entry inventory.Entry) {
	file := entry.File
	number, wanted := s.numbers[file.Partition]
	if !wanted {
		return
	}
	rowGroups := entry.Splits()
	if rowGroups == 0 {
		rowGroups = 1 + (file.Size-1)/s.outline.GetRowGroupSize()
	}
	batch.Partitions, batch.RowGroups = append(batch.Partitions, number), append(batch.RowGroups, int32(rowGroups))
	batch.Sizes, batch.Rows = append(batch.Sizes, file.Size), append(batch.Rows, file.Rows)
	batch.Sorted, batch.Fates = append(batch.Sorted, s.order.Wrote(file)), append(batch.Fates, s.rewrite.fates[file])
	metrics := inventory.Metrics{Entry: entry, Columns: s.fields}
	lower, upper, nulls, nans := metrics.LowerBoundValues(), metrics.UpperBoundValues(), metrics.NullValueCounts(), metrics.NaNValueCounts()
	for i, id := range s.fields {
		count, isCounted := nulls[id]
		addExtent(batch.GetExtents()[i], inventory.Extent{
			Lower: lower[id], Upper: upper[id], NoNull: isCounted && count == 0, AllNull: isCounted && count+nans[id] == file.Rows,
		})
	}
}

func newExtents(fields int) []*workerv1.Extents {
	all := make([]*workerv1.Extents, fields)
	for i := range all {
		all[i] = &workerv1.Extents{Lower: &workerv1.PackedValues{}, Upper: &workerv1.PackedValues{}}
	}
	return all
}

func addExtent(extents *workerv1.Extents, extent inventory.Extent) {
	if len(extent.Upper) > longestValue {
		extent.Upper = append(slices.Clone(extent.Upper[:longestValue-1]), 0xff)
	}
	pack(extents.GetLower(), extent.Lower)
	pack(extents.GetUpper(), extent.Upper)
	nulls := workerv1.Nulls_NULLS_UNSPECIFIED
	switch {
	case extent.AllNull && extent.NoNull:
		nulls = workerv1.Nulls_NULLS_ONLY_NAN
	case extent.AllNull:
		nulls = workerv1.Nulls_NULLS_ALL
	case extent.NoNull:
		nulls = workerv1.Nulls_NULLS_NONE
	}
	extents.Nulls = append(extents.Nulls, nulls)
}

func pack(values *workerv1.PackedValues, value []byte) {
	if value == nil {
		values.Lengths = append(values.Lengths, -1)
		return
	}
	value = value[:min(len(value), longestValue)]
	values.Data, values.Lengths = append(values.Data, value...), append(values.Lengths, int32(len(value)))
}
