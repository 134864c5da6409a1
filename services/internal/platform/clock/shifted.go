//go:build shiftedclock

package clock

import (
	"os"
	"time"
)

// Now runs ahead by SHIFT_CLOCK, because a test cannot backdate an object on S3. No release is built with this.
func Now() time.Time {
	shift, _ := time.ParseDuration(os.Getenv("SHIFT_CLOCK")) // Unset means none.
	return time.Now().Add(shift)
}
