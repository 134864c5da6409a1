package local

import (
	"os"

	"golang.org/x/sys/unix"
)

// startFlush blocks only while the disk's queue is full, and is a hint: Sync reports any failure to write. A flag that
// waits would take that failure away from Sync. The file may be closed meanwhile.
func startFlush(file *os.File) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(descriptor uintptr) { _ = unix.SyncFileRange(int(descriptor), 0, 0, unix.SYNC_FILE_RANGE_WRITE) })
	}
}
