package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// settingsOf reads "key=value key=value".
func settingsOf(text string) policy.Settings {
	settings := policy.Settings{}
	for pair := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(pair, "=")
		settings[key] = value
	}
	return settings
}

func TestTheMoreSpecificRuleWinsKeyByKey(t *testing.T) {
	index := policy.NewIndex([]policy.Rule{
		{Match: orders, Settings: settingsOf("owner=table expire.older-than=1d")},
		{Match: "lake.db.orders*", Settings: settingsOf("owner=glob branch=glob")},
		{Match: "lake", Settings: settingsOf("owner=catalog branch=catalog mode=auto expire.older-than=30d")},
		{Match: "other", Settings: settingsOf("hold=true")},
	})
	require.Equal(t, settingsOf("owner=table branch=glob mode=auto expire.older-than=1d"), index.Stated(orders))
}

func TestTheAPIOutranksTheFileButForLongerRetention(t *testing.T) {
	index := policy.NewIndex([]policy.Rule{
		{Match: "*", Settings: settingsOf("orphans.trash=1y")},
		{Match: orders, Settings: settingsOf("mode=off expire.older-than=2w expire.retain-last=5 hold=on orphans.enabled=no orphans.trash=1d")},
		{Match: "lake", Source: policy.SourceAPI, Settings: settingsOf(
			"mode=auto expire.older-than=13d expire.retain-last=10 hold=off orphans.enabled=yes orphans.trash=2d")},
	})
	require.Equal(t, settingsOf("mode=auto expire.older-than=2w expire.retain-last=10 hold=on orphans.enabled=no orphans.trash=2d"), index.Stated(orders))
}

func TestCatalogsAndTablesAddOnlyWhatTheyMay(t *testing.T) {
	const off = " expire.enabled=false orphans.enabled=false"
	for name, test := range map[string]struct{ stated, overridden, catalog, properties, want, warned string }{
		"by rank": {
			stated: "owner=a", catalog: "owner=b compact.enabled=false", properties: "owner=c compact.enabled=true stats.enabled=true",
			want: "owner=a compact.enabled=false stats.enabled=true",
		},
		"the longest retention": {
			stated: "expire.older-than=3d expire.retain-last=9 delete.delay=0s", catalog: "expire.older-than=5d expire.retain-last=2",
			properties: "expire.older-than=4d delete.delay=5m", want: "expire.older-than=5d expire.retain-last=9 delete.delay=5m",
		},
		"off is the longest": {
			stated: "expire.enabled=true orphans.enabled=false", catalog: "expire.enabled=false", properties: "expire.enabled=true orphans.enabled=true",
			want: off,
		},
		"an override is final": {
			stated: "expire.older-than=0s mode=auto expire.enabled=true", overridden: "expire.older-than mode expire.enabled",
			catalog: "expire.older-than=5d", properties: "expire.older-than=9d mode=off expire.typo=1",
			want: "expire.older-than=0s mode=auto expire.enabled=true orphans.enabled=false", warned: "expire.typo",
		},
		"a lower mode holds":       {stated: "mode=auto", properties: "mode=OFF", want: "mode=OFF"},
		"a higher mode is refused": {stated: "mode=approve", properties: "mode=auto", want: "mode=approve", warned: "mode"},
		"also over the default":    {properties: "mode=approve", warned: "mode"},
		"a catalog sets no mode":   {catalog: "mode=off", warned: "mode"},
		"a table's own retention":  {properties: "expire.older-than=1h expire.retain-last=1", want: "expire.older-than=1h expire.retain-last=1"},
		"other retention only grows": {
			properties: "orphans.older-than=2d orphans.trash=0s delete.delay=0s delete.dropped-wait=8d expire.keep-writers=1d",
			want:       "delete.dropped-wait=8d", warned: "delete.delay expire.keep-writers orphans.older-than orphans.trash",
		},
		"keys beyond a table": {
			properties: "branch=x delete.ignore-tables=* delete.rate=9 health.other-maintainer-window=0s orphans.max-share=1 orphans.write-paths=true run.pool=x",
			warned:     "branch delete.ignore-tables delete.rate health.other-maintainer-window orphans.max-share orphans.write-paths run.pool",
		},
		"any text holds":          {stated: "hold=false", properties: "hold=no", want: "hold=true"},
		"false lifts no hold":     {stated: "hold=true", properties: "hold=False", want: "hold=true"},
		"the recorded floor":      {stated: "expire.minimum=1d", properties: "expire.minimum=90d", want: "expire.minimum=90d"},
		"a harmless mistake":      {properties: "compact.verify=x deletes.enable=true mode=of", warned: "compact.verify deletes.enable mode"},
		"bad retention":           {stated: "expire.enabled=true", properties: "expire.older-than=90", want: off, warned: "expire.older-than"},
		"unknown retention":       {properties: "delete.never=true orphans.enabled=true", want: off, warned: "delete.never"},
		"mistyped retention":      {properties: "expiry.older-than=1y", want: off, warned: "expiry.older-than"},
		"a mistyped hold":         {properties: "holds=true", want: off, warned: "holds"},
		"a catalog's bad value":   {catalog: "orphans.enabled=true orphans.older-than=0.5d", want: off, warned: "orphans.older-than"},
		"a conflict with policy":  {stated: "compact.min-file-size=9m", catalog: "compact.target-file-size=8m", want: "compact.min-file-size=9m", warned: "compact.target-file-size"},
		"a conflict with default": {properties: "health.critical-below=90", warned: "health.critical-below"},
	} {
		t.Run(name, func(t *testing.T) {
			settings, warnings := policy.Complete(settingsOf(test.stated), strings.Fields(test.overridden), settingsOf(test.catalog), settingsOf(test.properties))
			require.Equal(t, settingsOf(test.want), settings)
			var warned []string
			for _, warning := range warnings {
				warned = append(warned, warning.Key)
				require.Contains(t, warning.Message, warning.Key)
				require.NotEmpty(t, warning.Remedy)
			}
			require.Equal(t, test.warned, strings.Join(warned, " "))
			_, err := policy.Parse(settings)
			require.NoError(t, err)
		})
	}
}

func TestOnlyOurPropertiesAreSettings(t *testing.T) {
	properties := map[string]string{"serac.hold": "case 12", "serac.record.layout": "a", "owner": "ann", "seracx.mode": "off"}
	require.Equal(t, policy.Settings{"hold": "case 12"}, policy.FromProperties(properties))
}

func TestTheKeysThatAffectDeletion(t *testing.T) {
	for key, affects := range map[string]bool{
		"hold": true, "mode": true, "expire.older-than": true, "orphans.interval": true, "delete.rate": true,
		"deletes.enabled": false, "compact.delete-file-threshold": false, "owner": false,
	} {
		require.Equal(t, affects, policy.AffectsDeletion(key), key)
	}
}

func TestExplainedDefaultsAreTheDefaults(t *testing.T) {
	values, warnings := policy.NewIndex(nil).Explain(orders, nil, nil)
	require.Empty(t, warnings)
	require.Len(t, values, len(policy.Keys()))
	for _, value := range values {
		fallback := value.Origins[0]
		require.NotEmpty(t, fallback.Value+fallback.Note, "%s has no default to explain", value.Key)
		if fallback.Value != "" {
			parsed, err := policy.Parse(policy.Settings{value.Key: fallback.Value})
			require.NoError(t, err)
			require.Equal(t, policy.Default(), parsed, value.Key)
		}
	}
}

func TestExplainShowsWhatHoldsFirstAndWhatWasRefusedLast(t *testing.T) {
	index := policy.NewIndex([]policy.Rule{
		{Match: "*.orders", Settings: settingsOf("health.critical-below=70"), Place: "line 1"},
		{Match: "lake", Settings: settingsOf("health.warning-below=60 orphans.trash=9d"), Place: "line 5", KeyPlaces: map[string]string{"orphans.trash": "line 7"}},
	})
	values, warnings := index.Explain(orders, nil, settingsOf("orphans.trash=10d mode=auto"))
	origins := map[string][]policy.Origin{}
	for _, value := range values {
		origins[value.Key] = value.Origins
	}
	require.Equal(t, []policy.Origin{
		{Value: "10d", Source: policy.SourceTable, Place: "serac.orphans.trash", Note: "between sources, the longest retention wins"},
		{Value: "9d", Source: policy.SourceFile, Match: "lake", Place: "line 7"},
		{Value: "7d", Source: policy.SourceDefault},
	}, origins["orphans.trash"])
	require.Equal(t, []policy.Origin{
		{Value: "recommend", Source: policy.SourceDefault},
		{Value: "auto", Source: policy.SourceTable, Place: "serac.mode", Note: "refused: a table property cannot raise the mode"},
	}, origins["mode"])
	require.Len(t, warnings, 2)
	require.Equal(t, "line 1: health.critical-below (70) is over health.warning-below (60)", warnings[1].Message)
}

func BenchmarkResolve10000TablesAgainst1000Rules(b *testing.B) {
	var rules []policy.Rule
	for i := range 1000 {
		match := []string{"lake.db%d", "lake.db%d.t*", "*.table%d", `/.*\.table%d(_old)?/`}[i%4]
		rules = append(rules, policy.Rule{Match: fmt.Sprintf(match, i), Settings: settingsOf("mode=auto expire.older-than=3d")})
	}
	index := policy.NewIndex(rules)
	for b.Loop() {
		for i := range 10_000 {
			_, err := policy.Parse(index.Stated(fmt.Sprintf("lake.db%d.table%d", i%1000, i)))
			require.NoError(b, err)
		}
	}
}
