package check

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	parquetfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/iceberg-go/puffin"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const (
	formatParquet = "PARQUET"
	formatPuffin  = "PUFFIN"
	// Most footers fit, and then a file costs one request.
	tailSize = 64 << 10
)

var encryptedParquet = []byte("PARE")

func readFooter(ctx context.Context, store storage.Store, file reach.File, size int64) (finding, error) {
	found := finding{size: size}
	if file.Format != formatParquet && file.Format != formatPuffin {
		found.footerUnread = true
		return found, nil
	}
	reader, err := store.Open(ctx, file.Location)
	if err != nil {
		return found, err
	}
	defer reader.Close()
	source, tail := &tailReader{reader: reader, tailAt: size}, make([]byte, min(size, tailSize))
	if _, _ = source.ReadAt(tail, size-int64(len(tail))); source.failure != nil {
		return found, source.failure
	}
	source.tail, source.tailAt = tail, size-int64(len(tail))
	if found.footerUnread = file.Format == formatParquet && bytes.HasSuffix(tail, encryptedParquet); found.footerUnread {
		return found, nil
	}
	// The decoders may panic on bytes that are no footer.
	err = fault.Guard(func() (err error) {
		found.fault, err = decodeFooter(file, io.NewSectionReader(source, 0, size))
		return err
	})
	if err != nil {
		found.fault = "unreadable footer: " + err.Error()
	}
	return found, source.failure
}

func decodeFooter(file reach.File, content *io.SectionReader) (mismatch string, err error) {
	if file.Format == formatPuffin {
		_, err := puffin.NewReader(content)
		return "", err
	}
	reader, err := parquetfile.NewParquetReader(content)
	if err != nil {
		return "", err
	}
	// The metadata gives no row count for statistics.
	if rows := reader.NumRows(); rows != file.Rows && file.Kind != seracv1.FileKind_FILE_KIND_STATISTICS {
		return fmt.Sprintf("%d rows instead of %d", rows, file.Rows), nil
	}
	return "", nil
}

// tailReader serves a file's end from memory. It keeps storage's failures apart, since a decoder reports them
// just as it does damage.
type tailReader struct {
	reader  storage.Reader
	tail    []byte
	tailAt  int64
	failure error
}

func (t *tailReader) ReadAt(into []byte, offset int64) (int, error) {
	if offset >= t.tailAt {
		return bytes.NewReader(t.tail).ReadAt(into, offset-t.tailAt)
	}
	read, err := t.reader.ReadAt(into, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		t.failure = err
	}
	return read, err
}
