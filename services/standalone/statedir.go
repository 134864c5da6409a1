package standalone

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// BusyError says that another host has the state directory.
type BusyError struct {
	// Address is where that host serves the API. It is empty for a one-shot host, or one that is still starting.
	Address string

	dir string
}

func (e *BusyError) Error() string {
	if e.Address == "" {
		return "another serac command is using the state directory " + e.dir
	}
	return "the server at " + e.Address + " is using the state directory " + e.dir
}

// stateDir has two locks: one that every host holds, and one that vouches for the address file.
// The system drops both when a process dies, so a dead server's address is never handed out.
type stateDir struct {
	path          string
	held, serving *flock.Flock
}

func lockStateDir(path string) (stateDir, error) {
	dir := stateDir{path: path, held: flock.New(filepath.Join(path, "host.lock")), serving: flock.New(filepath.Join(path, "address.lock"))}
	locked, err := false, os.MkdirAll(path, 0o700)
	if err == nil {
		locked, err = dir.held.TryLock()
	}
	if err != nil {
		return dir, fault.New(fault.Usage, "cannot use the state directory: %w", err).WithRemedy("Name a writable one with --state-dir.")
	}
	if !locked {
		return dir, &BusyError{Address: dir.advertised(), dir: path}
	}
	return dir, nil
}

func (d stateDir) addressFile() string { return filepath.Join(d.path, "address") }

func (d stateDir) advertise(ctx context.Context, address string) error {
	if err := os.WriteFile(d.addressFile(), []byte(address), 0o600); err != nil {
		return err
	}
	_, err := d.serving.TryLockContext(ctx, time.Millisecond)
	return err
}

func (d stateDir) advertised() string {
	if free, err := d.serving.TryRLock(); free || err != nil {
		_ = d.serving.Unlock()
		return ""
	}
	address, _ := os.ReadFile(d.addressFile()) // Without it, the server is as good as a one-shot host.
	return string(address)
}

func (d stateDir) unlock() error { return errors.Join(d.serving.Unlock(), d.held.Unlock()) }
