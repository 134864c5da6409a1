package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/klauspost/compress/gzip"

	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// ErrOvertaken says that the catalog no longer points to the metadata file that a commit was built on.
var ErrOvertaken = fmt.Errorf("%w: another commit came first", table.ErrCommitFailed)

// MetadataFile is a table loaded from its metadata file, for catalogs that hold only a pointer to it.
type MetadataFile struct {
	Table
	document []byte
}

// ReadMetadata loads a table from a metadata file.
func ReadMetadata(ctx context.Context, store storage.Store, name Name, location string) (*MetadataFile, error) {
	return (*Recent)(nil).ReadMetadata(ctx, store, name, location)
}

// ReadMetadata loads a table from a metadata file.
func (r *Recent) ReadMetadata(ctx context.Context, store storage.Store, name Name, location string) (*MetadataFile, error) {
	document, err := store.ReadAll(ctx, location)
	if err == nil {
		document, err = decompress(location, document)
	}
	if err != nil {
		return nil, fmt.Errorf("read the table's metadata: %w", err)
	}
	metadata, err := r.Parse(document)
	if err != nil {
		return nil, fmt.Errorf("parse the table's metadata %s: %w", location, err)
	}
	return &MetadataFile{Table: Table{Name: name, Metadata: metadata, MetadataLocation: location, Store: store, Direct: true}, document: document}, nil
}

// WriteNext checks the requirements, writes the metadata file that follows from the updates, and returns the table as it
// will be once the catalog points to that file.
func (f *MetadataFile) WriteNext(ctx context.Context, requirements []table.Requirement, updates []table.Update) (*Table, error) {
	for _, requirement := range requirements {
		if unchanged, isPin := requirement.(Unchanged); isPin && unchanged.MetadataLocation != f.MetadataLocation {
			return nil, ErrOvertaken
		}
		if err := requirement.Validate(f.Metadata); err != nil {
			return nil, fmt.Errorf("%w: %w", table.ErrCommitFailed, err)
		}
	}
	marshalBefore := sync.OnceValues(func() (document []byte, err error) {
		err = fault.Guard(func() (err error) {
			document, err = marshal(f.Metadata)
			return err
		})
		return document, err
	})
	go marshalBefore() //nolint:errcheck // The second call, below, gets the error.
	updated, err := table.UpdateTableMetadata(f.Metadata, updates, f.MetadataLocation)
	if err != nil {
		return nil, fmt.Errorf("update the table's metadata: %w", err)
	}
	after, afterErr := marshal(updated)
	before, beforeErr := marshalBefore()
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return nil, err
	}
	document, err := carryChanges(f.document, before, after)
	if err != nil {
		return nil, err
	}
	suffix := ".metadata.json"
	if strings.EqualFold(updated.Properties()["write.metadata.compression-codec"], "gzip") {
		suffix = ".gz" + suffix
		if document, err = gzipped(document); err != nil {
			return nil, err
		}
	}
	location := f.NewMetadataLocation(fmt.Sprintf("%05d-%s%s", max(0, Version(f.MetadataLocation))+1, uuid.NewString(), suffix))
	next := f.Table
	next.Metadata, next.MetadataLocation = updated, location
	return &next, storage.WriteAll(ctx, f.Store, location, document)
}

// marshal spares the pass in which json.Marshal checks what a type has written for itself.
func marshal(metadata table.Metadata) ([]byte, error) {
	if own, hasOwn := metadata.(json.Marshaler); hasOwn {
		return own.MarshalJSON()
	}
	return json.Marshal(metadata)
}

func decompress(location string, content []byte) ([]byte, error) {
	if !strings.HasSuffix(location, ".gz.metadata.json") && !strings.HasSuffix(location, ".gz") {
		return content, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

func gzipped(document []byte) ([]byte, error) {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := writer.Write(document)
	err = errors.Join(err, writer.Close())
	return compressed.Bytes(), err
}
