package deletes

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table/dv"

	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/page"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// PositionReader reads position deletes and vectors, each at most once, and keeps what they say of certain data files.
type PositionReader struct {
	// rows has the row count of each data file that matters.
	rows   map[string]int64
	memory int64

	mutex   sync.Mutex
	read    map[inventory.ID]map[string]*roaring64.Bitmap
	targets map[string][]string
}

// NewPositionReader prepares to answer for the given data files.
func NewPositionReader(data []*inventory.File, memory int64) *PositionReader {
	reader := &PositionReader{rows: map[string]int64{}, memory: memory, read: map[inventory.ID]map[string]*roaring64.Bitmap{}, targets: map[string][]string{}}
	for _, file := range data {
		reader.rows[file.Location] = file.Rows
	}
	return reader
}

// Targets returns, for each file read that has no single target, all the data files that it names.
func (r *PositionReader) Targets() map[string][]string { return r.targets }

// Read returns the positions that the index's deletes remove from each data file.
func (r *PositionReader) Read(ctx context.Context, store storage.Store, index *inventory.Deletes, data []*inventory.File) ([]*roaring64.Bitmap, error) {
	unread := slices.DeleteFunc(index.Covering(data), func(file *inventory.File) bool {
		return file.Kind == inventory.EqualityDeletes || r.read[file.ID()] != nil
	})
	if err := eachFile(ctx, unread, func(ctx context.Context, i int) error { return r.load(ctx, store, unread[i]) }); err != nil {
		return nil, err
	}
	deleted := make([]*roaring64.Bitmap, len(data))
	for i, file := range data {
		deleted[i] = roaring64.New()
		for _, source := range index.Positions(file) {
			if positions := r.read[source.ID()][file.Location]; positions != nil {
				deleted[i].Or(positions)
			}
		}
	}
	return deleted, nil
}

func (r *PositionReader) load(ctx context.Context, store storage.Store, file *inventory.File) error {
	read := r.readPositionFile
	switch {
	case !file.Readable():
		return errUnreadable(file)
	case file.Kind == inventory.Vector:
		read = readVector
	}
	byTarget, err := read(ctx, store, file)
	if err != nil {
		return fmt.Errorf("read deletes: %w", err)
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if file.Target == "" {
		r.targets[file.Location] = slices.Sorted(maps.Keys(byTarget))
	}
	maps.DeleteFunc(byTarget, func(_ string, positions *roaring64.Bitmap) bool { return positions == nil })
	for target, positions := range byTarget {
		// Like any reader, we let a position past the end delete nothing.
		if rows := uint64(r.rows[target]); !positions.IsEmpty() && positions.Maximum() >= rows {
			positions.And(firstRows(rows))
		}
	}
	r.read[file.ID()] = byTarget
	return nil
}

func firstRows(count uint64) *roaring64.Bitmap {
	rows := roaring64.New()
	rows.AddRange(0, count)
	return rows
}

// readPositionFile has an entry for every data file named, which is nil for those that do not matter.
func (r *PositionReader) readPositionFile(ctx context.Context, store storage.Store, file *inventory.File) (map[string]*roaring64.Bitmap, error) {
	byTarget := map[string]*roaring64.Bitmap{}
	var target string
	var current *roaring64.Bitmap
	source := page.Source{Store: store, Schema: iceberg.PositionalDeleteSchema, Memory: r.memory}
	for record, err := range page.Scan(ctx, source, page.Input{Location: file.Location, Size: file.Size, Rows: file.Rows}) {
		if err != nil {
			return nil, err
		}
		paths := record.Column(0).(*array.String)
		for row, position := range record.Column(1).(*array.Int64).Int64Values() {
			if path := paths.Value(row); path != target {
				target = strings.Clone(path)
				if current = byTarget[target]; current == nil && r.rows[target] > 0 {
					current = roaring64.New()
				}
				byTarget[target] = current
			}
			if current != nil && position >= 0 {
				current.Add(uint64(position))
			}
		}
	}
	return byTarget, nil
}

func readVector(ctx context.Context, store storage.Store, file *inventory.File) (map[string]*roaring64.Bitmap, error) {
	corrupt := func(cause any) error {
		return fault.New(fault.Failed, "the deletion vector at byte %d of %s is corrupt: %v", file.Offset, file.Location, cause).
			WithRemedy("Restore the file, or roll the table back to a snapshot that does not need it.")
	}
	if file.Offset < 0 || file.Length < 0 || file.Length > file.Size-file.Offset || file.Target == "" {
		return nil, corrupt("its manifest entry names no data file, or no range of the file")
	}
	reader, err := store.Open(ctx, file.Location)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	blob := make([]byte, file.Length)
	if read, err := reader.ReadAt(blob, file.Offset); read < len(blob) {
		return nil, fmt.Errorf("%s: %w", file.Location, err)
	}
	vector, err := dv.DeserializeDV(blob, file.Rows)
	if err != nil {
		return nil, corrupt(err)
	}
	var portable bytes.Buffer
	if err := vector.Serialize(&portable); err != nil {
		return nil, err
	}
	positions := roaring64.New()
	_, err = positions.ReadFrom(&portable)
	return map[string]*roaring64.Bitmap{file.Target: positions}, err
}
