package wait_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/platform/wait"
)

func TestRetryAfterIsReadInBothForms(t *testing.T) {
	now := time.Unix(1_800_000_000, 0).UTC()
	date := func(ahead time.Duration) string { return now.Add(ahead).Format(http.TimeFormat) }
	for header, want := range map[string]time.Duration{
		"30": 30 * time.Second, date(time.Minute): time.Minute, date(-time.Minute): 0, "soon": 0, "-1": 0, "": 0,
	} {
		require.Equal(t, want, wait.RetryAfter(header, now), header)
	}
}
