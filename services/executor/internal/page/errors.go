package page

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/serac-lakehouse/serac/services/executor/internal/page/encode"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// InputError is the cause of any failure that lies with one input. If the error's class is fault.Unsupported, the
// job can be run again without that input.
type InputError struct {
	// Input is the file's index in Job.Inputs.
	Input    int
	Location string
	Err      error
}

func (e *InputError) Error() string { return fmt.Sprintf("%s: %v", e.Location, e.Err) }

func (e *InputError) Unwrap() error { return e.Err }

// blame attributes an error to an input, unless it is the job's own.
func blame(index int, location string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, encode.ErrFull) {
		return err
	}
	blamed := fault.New(fault.ClassOf(err), "%w", &InputError{Input: index, Location: location, Err: err})
	if errors.Is(err, fs.ErrNotExist) {
		return blamed.WithRemedy("The table names a file that is gone. Restore it, or remove it from the table.")
	}
	return blamed
}

func errUnsafe(mismatch string, args ...any) error {
	return fault.New(fault.Unsafe, "verification failed: "+mismatch, args...).
		WithRemedy("The table was not changed. Check the storage for faults, and report this if there are none.")
}
