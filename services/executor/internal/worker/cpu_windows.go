package worker

import (
	"syscall"
	"time"
)

func processCPU() time.Duration {
	var created, exited, kernel, user syscall.Filetime
	// Neither call fails for the process's own handle.
	process, _ := syscall.GetCurrentProcess()
	_ = syscall.GetProcessTimes(process, &created, &exited, &kernel, &user)
	return durationOf(kernel) + durationOf(user)
}

// durationOf does not use Filetime.Nanoseconds, which takes the value for a date.
func durationOf(ticks syscall.Filetime) time.Duration {
	return time.Duration(int64(ticks.HighDateTime)<<32|int64(ticks.LowDateTime)) * 100 * time.Nanosecond
}
