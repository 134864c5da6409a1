package local

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
)

// Delete implements storage.Store. Empty directories stay, since a writer may be about to use one.
func (Store) Delete(ctx context.Context, locations []string) []error {
	outcomes := make([]error, len(locations))
	var deleting sync.WaitGroup
	// Neighbours tend to share a directory, whose lock each unlink takes, so a worker gets a run of them.
	for worker := range workers {
		deleting.Go(func() {
			for i := worker * len(locations) / workers; i < (worker+1)*len(locations)/workers; i++ {
				outcomes[i] = unlink(ctx, locations[i])
			}
		})
	}
	deleting.Wait()
	return storage.Failures(outcomes)
}

// unlink avoids os.Remove, which would take an empty directory too.
func unlink(ctx context.Context, location string) error {
	if err := storage.MayDelete(ctx, location); err != nil {
		return err
	}
	path := pathOf(location)
	if err := syscall.Unlink(path); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		return explain(&fs.PathError{Op: "delete", Path: path, Err: err})
	}
	// Hadoop keeps a checksum beside each file. Most files have none, and one that is left does no harm.
	directory, name := filepath.Split(path)
	_ = syscall.Unlink(directory + "." + name + ".crc")
	return nil
}
