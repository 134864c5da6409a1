// Package storage is Serac's one way to a table's files. Each backend is a subpackage.
//
// A location is the exact string that Iceberg metadata holds. It is never URL-decoded or cleaned, because Java and
// PyIceberg keep "p=a%3Ab" and "//" literally in keys.
package storage

import (
	"context"
	"io"
)

// Store reads and creates files. It cannot remove one that it did not just create.
//
// Its errors name the location. A missing file wraps fs.ErrNotExist, and one that may pass is fault.Transient.
type Store interface {
	// ReadAll fetches a whole file in one request.
	ReadAll(ctx context.Context, location string) ([]byte, error)
	// Open prepares ranged reads, which ctx governs. It may leave finding that the file is missing to the first read.
	Open(ctx context.Context, location string) (Reader, error)
	// Create starts a new file, whose writes ctx governs. The location must be unique to the caller.
	Create(ctx context.Context, location string) (Writer, error)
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
