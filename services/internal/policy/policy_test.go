package policy_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

func TestSizesReadAsPeopleTypeThem(t *testing.T) {
	for _, typed := range []string{"256MB", "256 MiB", "256m", " 256 mb ", "268435456", "268,435,456", "0.25GB", "262144KiB"} {
		bytes, err := policy.ParseSize(typed)
		require.NoError(t, err, typed)
		require.EqualValues(t, 256<<20, bytes, typed)
	}
	for _, typed := range []string{"", "0", "-1", "1,5GB", "big", "12 parsecs", "99999999999TB"} {
		_, err := policy.ParseSize(typed)
		require.ErrorContains(t, err, "is not a size", typed)
	}
}

func TestBadSettingsNameTheKeyAndTheCause(t *testing.T) {
	for message, settings := range map[string]policy.Settings{
		`the nearest is "compact.min-input-files"`:             {"compact.min_input_files": "2"},
		`compact.min-input-files: "0" is not a whole number`:   {"compact.min-input-files": "0"},
		`compact.delete-ratio-threshold: "NaN" is not a share`: {"compact.delete-ratio-threshold": "NaN"},
		`delete.ignore-tables: the match /(/ is not a valid`:   {"delete.ignore-tables": "lake.a, /(/"},
		`compact.verify: "some" is not one of counts, full`:    {"compact.verify": "some"},
	} {
		_, err := policy.Parse(settings)
		require.ErrorContains(t, err, message)
		require.Equal(t, fault.Usage, fault.ClassOf(err))
	}
}

func TestSettingsChangeOnlyTheirKeys(t *testing.T) {
	parsed, err := policy.Parse(policy.Settings{"compact.delete-ratio-threshold": "10%", "stats.enabled": "Yes"})
	require.NoError(t, err)

	want := policy.Default()
	want.Compact.DeleteRatioThreshold, want.Stats.Enabled = 0.1, true
	require.Equal(t, want, parsed)
}
