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
		`compact.verify: "some" is not one of [counts full]`:   {"compact.verify": "some"},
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

func TestMatchesStopAtNameBoundaries(t *testing.T) {
	for match, selects := range map[string]bool{
		"": true, "lake": true, "lake.db": true, "lake.db.orders": true, "lake.*": true, "*.orders": true, "lake.d?": true,
		"lak": false, "lake.db.order": false, "lake.db.orders.x": false, "*.order": false, "lake.(db)": false,
	} {
		parsed := policy.ParseMatch(match)
		require.Equal(t, selects, parsed.Selects("lake.db.orders"), match)
		if selects {
			require.True(t, parsed.MaySelectUnder("lake") && parsed.MaySelectUnder("lake.db"), match)
		}
	}
	require.False(t, policy.ParseMatch("lake.db.o*").MaySelectUnder("lake.other"))
}

func TestTheMoreSpecificRuleWinsKeyByKey(t *testing.T) {
	rules := []policy.Rule{
		{Match: "lake.db.orders", Settings: policy.Settings{"a": "table"}},
		{Match: "lake.db.orders*", Settings: policy.Settings{"a": "glob", "b": "glob"}},
		{Match: "lake", Settings: policy.Settings{"a": "catalog", "b": "catalog", "c": "catalog"}},
		{Match: "other", Settings: policy.Settings{"d": "other"}},
	}
	require.Equal(t, policy.Settings{"a": "table", "b": "glob", "c": "catalog"}, policy.Resolve(rules, "lake.db.orders"))
}
