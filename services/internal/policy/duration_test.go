package policy_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/policy"
)

func TestDurationsReadAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "0s": 0, "250ms": 250 * time.Millisecond, "1h30m": 90 * time.Minute, " 1H 30 min ": 90 * time.Minute,
		"PT1H30M": 90 * time.Minute, "P1DT12H": 36 * time.Hour,
		"7d": 168 * time.Hour, "7 days": 168 * time.Hour, "1w": 168 * time.Hour, "1.5d": 36 * time.Hour, "7y": 7 * 365 * policy.Day,
	} {
		got, err := policy.ParseDuration(text)
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
		again, err := policy.ParseDuration(policy.FormatDuration(got))
		require.NoError(t, err, text)
		require.Equal(t, want, again, text)
	}
	for _, text := range []string{"", "7", "-1h", "3 months", "d", "1h30", "1,5d", "1000y", "P1M", "P"} {
		_, err := policy.ParseDuration(text)
		require.ErrorContains(t, err, `"`+text+`"`)
	}
}

func TestOrphansYoungerThanADayAndOverriddenFloorsAreRefused(t *testing.T) {
	for key, value := range map[string]string{"orphans.older-than": "23h", "hold": "false", "expire.minimum": "0s"} {
		require.ErrorContains(t, policy.CheckOverrides(policy.Settings{key: value}), key)
	}
	require.NoError(t, policy.CheckOverrides(policy.Settings{"orphans.older-than": "24h"}))
}
