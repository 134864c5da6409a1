package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
)

const (
	// More than the cores of a small machine, because a mounted file system makes each call wait.
	workers        = 16
	entriesPerRead = 1024
)

// List implements storage.Store. It reads names and types alone, and holds one read's worth of them per open directory.
func (Store) List(ctx context.Context, directory string, visit func(storage.Entry) error) error {
	if err := storage.RequireDirectory(directory); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	walk := &walk{ctx: ctx, group: group, visit: visit}
	group.Go(func() error { return walk.read(directory, pathOf(directory)) })
	return group.Wait()
}

type walk struct {
	ctx   context.Context
	group *errgroup.Group
	visit func(storage.Entry) error
}

// share gives work to a free worker, or does it at once, so that there is no queue to grow.
func (w *walk) share(work func() error) error {
	if w.group.TryGo(work) {
		return nil
	}
	return work()
}

func (w *walk) read(directory, path string) error {
	// O_NOFOLLOW stops a subdirectory that has just become a link. The root's trailing slash exempts it.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return w.ctx.Err()
	}
	if err != nil {
		return err
	}
	defer file.Close()
	for w.ctx.Err() == nil {
		children, err := file.ReadDir(entriesPerRead)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, fs.ErrNotExist): // It was removed while open, which only an empty directory can be.
			return nil
		case err != nil:
			return err
		}
		if err := w.share(func() error { return w.visitAll(directory, children) }); err != nil {
			return err
		}
	}
	return w.ctx.Err()
}

func (w *walk) visitAll(directory string, children []fs.DirEntry) error {
	for _, child := range children {
		location, err := directory+child.Name(), w.ctx.Err()
		switch {
		case err != nil:
		case child.IsDir():
			err = w.share(func() error { return w.read(location+"/", pathOf(location)) })
		case child.Type().IsRegular():
			err = w.visit(entry(location))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type entry string

func (e entry) Location() string { return string(e) }

func (e entry) Info() (storage.Info, error) { return describe(pathOf(string(e)), os.Lstat) }
