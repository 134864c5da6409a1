package local

import (
	"os"

	"golang.org/x/sys/unix"
)

// startFlush does not wait, and is only a hint: Sync reports any failure to write. A flag that waits would
// take that failure away from Sync.
func startFlush(file *os.File) {
	_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
}
