package deletes

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/serac-lakehouse/serac/services/executor/internal/keys"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/partition"
)

// EqualityMatcher finds the rows that equality deletes remove. It reads each delete file once, and compares whole
// keys, never only their hashes.
type EqualityMatcher struct {
	Table *catalog.Table
	Specs partition.Specs
	// Keys beyond half of Memory go to unnamed files in Scratch.
	Memory  int64
	Scratch string
}

// class is delete files that have the same columns and apply to the same partitions.
type class struct {
	fields  []int
	deletes []*inventory.File
}

// Match returns the positions that the index's equality deletes remove from each data file.
func (m EqualityMatcher) Match(ctx context.Context, index *inventory.Deletes, data []*inventory.File) ([]*roaring64.Bitmap, error) {
	deleted := make([]*roaring64.Bitmap, len(data))
	for i := range deleted {
		deleted[i] = roaring64.New()
	}
	for _, class := range m.classify(index.Covering(data)) {
		newest := class.deletes[len(class.deletes)-1]
		isGlobal := inventory.IsGlobal(m.Specs, newest)
		join := &join{matcher: m, class: class, set: newKeySet()}
		for i, file := range data {
			if file.Sequence < newest.Sequence && (isGlobal || file.Partition == newest.Partition) {
				join.data, join.deleted = append(join.data, file), append(join.deleted, deleted[i])
			}
		}
		if err := join.run(ctx); err != nil {
			return nil, fmt.Errorf("apply equality deletes: %w", err)
		}
	}
	return deleted, nil
}

func (m EqualityMatcher) classify(oldestFirst []*inventory.File) []*class {
	var classes []*class
	byKey := map[string]*class{}
	for _, file := range oldestFirst {
		if file.Kind != inventory.EqualityDeletes {
			continue
		}
		fields := slices.Sorted(slices.Values(file.EqualityFields))
		key := fmt.Sprint(fields)
		if !inventory.IsGlobal(m.Specs, file) {
			key += fmt.Sprintf("%d/%s", file.Partition.SpecID, file.Partition.Tuple)
		}
		if byKey[key] == nil {
			byKey[key] = &class{fields: fields}
			classes = append(classes, byKey[key])
		}
		byKey[key].deletes = append(byKey[key].deletes, file)
	}
	return classes
}

// join matches one class against the data files that it applies to. A row is deleted when the newest delete of its
// key is newer than its file.
type join struct {
	matcher EqualityMatcher
	class   *class
	data    []*inventory.File
	deleted []*roaring64.Bitmap
	reader  *keys.Reader

	mutex    sync.Mutex
	set      *keySet
	keysSeen int64
	// spill is set once the keys have outgrown memory.
	spill *spill
}

func (j *join) limit() int64 { return j.matcher.Memory / 2 }

func (j *join) run(ctx context.Context) (err error) {
	table := j.matcher.Table
	if j.reader, err = keys.NewReader(table, partition.SchemaHistory(table.Metadata), j.class.fields, j.matcher.Memory); err != nil {
		return err
	}
	defer func() { j.spill.close() }()
	if err := eachFile(ctx, j.class.deletes, j.loadDeletes); err != nil {
		return err
	}
	if err := eachFile(ctx, j.data, j.probe); err != nil || j.spill == nil {
		return err
	}
	return j.spill.join(ctx, j.set, j.limit(), func(file int, position uint64, sequence int64) {
		if sequence > j.data[file].Sequence {
			j.deleted[file].Add(position)
		}
	})
}

func (j *join) loadDeletes(ctx context.Context, index int) error {
	file := j.class.deletes[index]
	if !file.Readable() {
		return errUnreadable(file)
	}
	for batch, err := range j.reader.ReadDeletes(ctx, file) {
		if err == nil {
			err = j.addDeletes(batch, file.Sequence)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (j *join) addDeletes(batch keys.Batch, sequence int64) error {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	var key []byte
	for row := range batch.Rows {
		key = batch.AppendKey(key[:0], row)
		if j.spill == nil && !j.set.add(key, sequence, j.limit()) {
			if err := j.startSpilling(); err != nil {
				return err
			}
		}
		if j.keysSeen++; j.spill != nil {
			if err := j.spill.addDelete(key, sequence); err != nil {
				return err
			}
		}
	}
	return nil
}

// startSpilling chooses enough buckets for each to fill half the memory that the keys so far filled.
func (j *join) startSpilling() (err error) {
	var total int64
	for _, file := range j.class.deletes {
		total += file.Rows
	}
	if j.spill, err = newSpill(j.matcher.Scratch, int(2*total/max(1, j.keysSeen))+1); err != nil {
		return err
	}
	for key, sequence := range j.set.all() {
		if err := j.spill.addDelete(key, sequence); err != nil {
			return err
		}
	}
	return nil
}

func (j *join) probe(ctx context.Context, index int) error {
	file := j.data[index]
	var key []byte
	for batch, err := range j.reader.Read(ctx, keys.InputOf(file, j.matcher.Specs)) {
		if err == nil && j.spill != nil {
			err = j.spillRows(batch, index)
		}
		if err != nil {
			return err
		}
		for row := 0; j.spill == nil && row < batch.Rows; row++ {
			key = batch.AppendKey(key[:0], row)
			if sequence, found := j.set.get(key); found && sequence > file.Sequence {
				j.deleted[index].Add(uint64(batch.First) + uint64(row))
			}
		}
	}
	return nil
}

func (j *join) spillRows(batch keys.Batch, file int) error {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	var key []byte
	for row := range batch.Rows {
		key = batch.AppendKey(key[:0], row)
		if err := j.spill.addRow(key, file, uint64(batch.First)+uint64(row)); err != nil {
			return err
		}
	}
	return nil
}
