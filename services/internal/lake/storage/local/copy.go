package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Copy implements storage.Store, with a hard link where it can.
func (Store) Copy(ctx context.Context, from, to string) error {
	source, err := resolve(ctx, from)
	if err != nil {
		return err
	}
	if err := copyFile(source, pathOf(to)); err != nil {
		return explain(fmt.Errorf("copy %s to %s: %w", from, to, err))
	}
	return nil
}

func copyFile(source, target string) error {
	if _, err := describe(source, os.Lstat); err != nil {
		return err
	}
	if err := requireAbsent(target); err != nil {
		return err
	}
	if err := makeDirectory(filepath.Dir(target)); err != nil {
		return err
	}
	// The time comes first, so that no crash leaves a copy that looks old.
	err := os.Chtimes(source, time.Time{}, time.Now())
	if err == nil {
		err = os.Link(source, target)
	}
	// Another user's file, another device, or a file system without links.
	if err != nil && !errors.Is(err, fs.ErrExist) {
		err = copyBytes(source, target)
	}
	if err != nil {
		return err
	}
	return syncDirectory(filepath.Dir(target))
}

// copyBytes gives the copy its name only once it is complete.
func copyBytes(source, target string) error {
	original, err := os.Open(source)
	if err != nil {
		return err
	}
	defer original.Close()
	info, err := original.Stat()
	if err != nil {
		return err
	}
	partial, err := os.OpenFile(filepath.Join(filepath.Dir(target), ".partial-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	_, err = io.Copy(partial, original)
	if err := errors.Join(err, partial.Sync(), partial.Close()); err != nil {
		return err
	}
	if err := os.Link(partial.Name(), target); err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	// Without links nothing portable both names a file and refuses to overwrite, so look once more.
	if err := requireAbsent(target); err != nil {
		return err
	}
	return os.Rename(partial.Name(), target)
}

func requireAbsent(path string) error {
	switch _, err := os.Lstat(path); {
	case err == nil:
		return fs.ErrExist
	case errors.Is(err, fs.ErrNotExist):
		return nil
	default:
		return err
	}
}
