package local

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// syncBehind is how much of a file may gather before it is made durable in the background, so that Close has little
// to wait for. Only starting the writes would leave them all in the disk's own cache.
const syncBehind = 8 << 20

type writer struct {
	file *os.File
	// unsynced counts the bytes that no Sync has started on.
	unsynced atomic.Int64
	// syncing keeps a Sync's error for Close, since the system reports a failed write only once.
	syncing errgroup.Group
}

func newWriter(file *os.File) *writer {
	w := &writer{file: file}
	w.syncing.SetLimit(1)
	return w
}

func (w *writer) Write(content []byte) (int, error) {
	written, err := w.file.Write(content)
	if w.unsynced.Add(int64(written)) >= syncBehind {
		w.syncing.TryGo(w.catchUp)
	}
	return written, explain(err)
}

func (w *writer) catchUp() (err error) {
	for err == nil && w.unsynced.Load() >= syncBehind {
		w.unsynced.Store(0)
		err = w.file.Sync()
	}
	return err
}

func (w *writer) Close() error {
	if err := errors.Join(w.syncing.Wait(), w.file.Sync(), w.file.Close()); err != nil {
		return explain(err)
	}
	return syncDirectory(filepath.Dir(w.file.Name()))
}

func (w *writer) Discard() error {
	_ = w.file.Close() // It may be closed already, and its content no longer matters.
	if err := os.Remove(w.file.Name()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
