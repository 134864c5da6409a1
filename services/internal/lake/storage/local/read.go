package local

import (
	"errors"
	"io/fs"
	"slices"
	"syscall"
)

// readFile is os.ReadFile in half the system calls, which are most of the cost of a small manifest.
func readFile(path string) ([]byte, error) {
	descriptor, err := uninterrupted(func() (int, error) { return syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0) })
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	defer syscall.Close(descriptor)
	var status syscall.Stat_t
	_ = syscall.Fstat(descriptor, &status) // The size is only a hint.
	for content := make([]byte, 0, status.Size+1); ; content = slices.Grow(content, 1) {
		read, err := uninterrupted(func() (int, error) { return syscall.Read(descriptor, content[len(content):cap(content)]) })
		if err != nil {
			return nil, &fs.PathError{Op: "read", Path: path, Err: err}
		}
		if read == 0 {
			return content, nil
		}
		content = content[:len(content)+read]
	}
}

func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if result, err := call(); !errors.Is(err, syscall.EINTR) {
			return result, err
		}
	}
}
