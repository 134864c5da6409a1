// Package storage is Serac's one way to a table's files. Each backend is a subpackage.
//
// A location is the exact string that Iceberg metadata holds. It is never URL-decoded or cleaned, because Java and
// PyIceberg keep "p=a%3Ab" and "//" literally in keys.
//
// Only the executor's purge may call Delete and Copy, and the linter holds everyone else to that.
package storage

import (
	"context"
	"io"
	"time"
)

// Store reads, lists, creates and deletes files.
//
// Its errors name the location. A missing file wraps fs.ErrNotExist, and one that may pass is fault.Transient.
type Store interface {
	// ReadAll fetches a whole file in one request.
	ReadAll(ctx context.Context, location string) ([]byte, error)
	// Open prepares ranged reads, which ctx governs. It may leave finding that the file is missing to the first read.
	Open(ctx context.Context, location string) (Reader, error)
	// Create starts a new file, whose writes ctx governs. The location must be unique to the caller.
	Create(ctx context.Context, location string) (Writer, error)
	// Stat describes one file.
	Stat(ctx context.Context, location string) (Info, error)
	// List visits each file at any depth below a directory, which must end in "/": once, concurrently and in no order.
	// A directory that does not exist is empty. Any other failure, or an error from visit, ends the listing, and a
	// store that cannot list gives fault.Unsupported. Symbolic links below the directory are left out.
	List(ctx context.Context, directory string, visit func(Entry) error) error
	// Delete removes files, and never a directory or a prefix. It starts nothing once ctx has ended or its deadline
	// has passed. It returns nil if all are gone, as a missing file is. Otherwise it returns one error for each
	// location, nil for those that are gone; a file with an error may be gone too, if only the answer was lost.
	Delete(ctx context.Context, locations []string) []error
	// Copy makes a durable copy within one store, whose ModTime is now. On disk the original's may change with it.
	// It never overwrites: if the target exists, the error wraps fs.ErrExist.
	Copy(ctx context.Context, from, to string) error
}

// Info describes a file.
type Info struct {
	Size int64
	// ModTime is zero when the store gives none.
	ModTime time.Time
}

// Entry is one file of a listing. It stays valid after the visit.
type Entry interface {
	// Location is the listed directory, as the caller spelled it, followed by the exact rest of the key.
	Location() string
	// Info costs a system call on disk, and wraps fs.ErrNotExist if the file has gone since.
	Info() (Info, error)
}

// Reader reads ranges of one file, concurrently if need be. On object storage each read is one request.
type Reader interface {
	io.ReaderAt
	io.Closer
}

// Writer writes one new file from start to end.
type Writer interface {
	io.Writer
	// Close makes the file durable. Only then may metadata name it.
	Close() error
	// Discard takes the file back, before or after Close, even when the context has ended.
	// Call it only while nobody else can know the location: never once it was reported or sent in a commit.
	Discard() error
}

// WriteAll creates a file with the given content, and leaves nothing behind when it fails.
func WriteAll(ctx context.Context, store Store, location string, content []byte) error {
	writer, err := store.Create(ctx, location)
	if err != nil {
		return err
	}
	if _, err = writer.Write(content); err == nil {
		err = writer.Close()
	}
	if err != nil {
		_ = writer.Discard() // At worst an orphan; the first error is the one to report.
	}
	return err
}
