// Package local stores table files on a local or mounted file system.
package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// Store implements storage.Store for "file:" locations and bare paths.
type Store struct{}

// ReadAll implements storage.Store.
func (Store) ReadAll(ctx context.Context, location string) ([]byte, error) {
	path, err := resolve(ctx, location)
	if err != nil {
		return nil, err
	}
	return readFile(path)
}

// Open implements storage.Store.
func (Store) Open(ctx context.Context, location string) (storage.Reader, error) {
	path, err := resolve(ctx, location)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Create implements storage.Store.
func (Store) Create(ctx context.Context, location string) (storage.Writer, error) {
	path, err := resolve(ctx, location)
	if err != nil {
		return nil, err
	}
	if err := makeDirectory(filepath.Dir(path)); err != nil {
		return nil, explain(err)
	}
	// The umask decides who may read, as it does for the engines that share the warehouse.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, explain(err)
	}
	return newWriter(file), nil
}

// Stat implements storage.Store. Like a read, it follows a symbolic link.
func (Store) Stat(ctx context.Context, location string) (storage.Info, error) {
	path, err := resolve(ctx, location)
	if err != nil {
		return storage.Info{}, err
	}
	return describe(path, os.Stat)
}

// describe takes only a regular file for a file, as object storage has no other kind.
func describe(path string, stat func(string) (fs.FileInfo, error)) (storage.Info, error) {
	info, err := stat(path)
	switch {
	case errors.Is(err, syscall.ENOTDIR), err == nil && !info.Mode().IsRegular():
		return storage.Info{}, fmt.Errorf("%s is not a regular file: %w", path, fs.ErrNotExist)
	case err != nil:
		return storage.Info{}, err
	default:
		return storage.NewInfo(info.Size(), info.ModTime()), nil
	}
}

func resolve(ctx context.Context, location string) (string, error) {
	return pathOf(location), ctx.Err()
}

// pathOf returns the end of the location that is its path.
func pathOf(location string) string {
	path, isURL := strings.CutPrefix(location, "file:")
	if rest, hasAuthority := strings.CutPrefix(path, "//"); isURL && hasAuthority {
		// PyIceberg reads file://warehouse/x as the relative path warehouse/x.
		path = rest
		if absolute, isLocalhost := strings.CutPrefix(rest, "localhost/"); isLocalhost {
			path = "/" + absolute
		}
	}
	return path
}

// makeDirectory is os.MkdirAll that also makes each new entry survive a power cut.
func makeDirectory(path string) error {
	err := os.Mkdir(path, 0o777)
	if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		if err := makeDirectory(parent); err != nil {
			return err
		}
		err = os.Mkdir(path, 0o777)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return syncDirectory(filepath.Dir(path))
}

func syncDirectory(path string) error {
	directory, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(directory.Sync(), directory.Close())
}

func explain(err error) error {
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fault.New(fault.Failed, "%w", err).WithRemedy("Free space on the table's disk: new files are written before old ones can go.")
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return fault.New(fault.Failed, "%w", err).WithRemedy("Run Serac as a user who may write to the table's directory.")
	default:
		return err
	}
}
