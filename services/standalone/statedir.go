package standalone

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/serac-lakehouse/serac/pkg/client"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/shell"
)

// BusyError says that another host has the state directory.
type BusyError struct {
	// Address is where that host serves the API. It is empty for a one-shot host, or one that is still starting.
	Address string

	dir string
	// localDoor and token are empty if Address asks nothing of its callers.
	localDoor, token string
}

// Dial returns a client of the host at Address, as the local user, by a token that it left in the state directory.
func (e *BusyError) Dial() (*client.Client, error) {
	if e.localDoor == "" {
		return client.Dial(e.Address)
	}
	return client.Dial(e.localDoor, client.WithToken(e.token))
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
		return dir, dir.holder()
	}
	return dir, nil
}

func (d stateDir) addressFile() string { return filepath.Join(d.path, "address") }

func (d stateDir) accessFile() string { return filepath.Join(d.path, "local-access") }

func (d stateDir) advertise(ctx context.Context, address string, door *shell.LocalDoor) error {
	var access string
	if door != nil {
		access = door.Addr().String() + " " + door.Token
	}
	if err := errors.Join(os.WriteFile(d.addressFile(), []byte(address), 0o600), writePrivate(d.accessFile(), access)); err != nil {
		return err
	}
	_, err := d.serving.TryLockContext(ctx, time.Millisecond)
	return err
}

// writePrivate also narrows the mode of a file that exists.
func writePrivate(path, content string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err = file.Chmod(0o600); err == nil {
		_, err = file.WriteString(content)
	}
	return errors.Join(err, file.Close())
}

func (d stateDir) holder() *BusyError {
	busy := &BusyError{dir: d.path}
	if free, err := d.serving.TryRLock(); free || err != nil {
		_ = d.serving.Unlock()
		return busy
	}
	address, _ := os.ReadFile(d.addressFile()) // Without it, the server is as good as a one-shot host.
	access, _ := os.ReadFile(d.accessFile())   // Without it, the server says what it lacks.
	busy.Address = string(address)
	busy.localDoor, busy.token, _ = strings.Cut(string(access), " ")
	return busy
}

func (d stateDir) unlock() error { return errors.Join(d.serving.Unlock(), d.held.Unlock()) }
