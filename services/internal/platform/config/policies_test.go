package config_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

func TestAnImpossiblePolicyIsReportedWithItsLine(t *testing.T) {
	isolate(t)
	for policies, message := range map[string]string{
		"- mode: off\n  match: /prod\\.(/":                                                         `line 3: the match /prod\.(/ is not a valid regular expression: missing closing )`,
		"- match: a\n  expire:\n    older-then: 3d":                                                `line 4: unknown key "expire.older-then"; the nearest is "expire.older-than"`,
		"- match: a\n  orphans.older-than: 1h":                                                     `line 3: orphans.older-than: "1h" is under 1d`,
		"- match: a\n  expire.older-than: 90d\n  expire: {older-than: 1d}":                         `line 4: expire.older-than is also set at line 3`,
		"- match: a\n  health.critical-below: 90":                                                  `line 3: health.critical-below (90) is over health.warning-below (80)`,
		"- match: a\n  compact:\n    target-file-size: 1MB\n    min-file-size: 2MB":                `line 5: compact.min-file-size (2MB) is over compact.target-file-size (1MB)`,
		"- {match: a, compact: {min-file-size: 1g, target-file-size: 1g}}":                         `line 2: compact.min-file-size (1g) must be under`,
		"- {match: a, compact.max-file-size: 1GB}\n- {match: a.b*, compact.target-file-size: 2GB}": `line 3: compact.target-file-size (2GB) is over compact.max-file-size (1GB)`,
	} {
		_, err := load(t, "policies:\n"+policies)
		require.ErrorContains(t, err, "serac.yaml, "+message)
		require.Equal(t, fault.Usage, fault.ClassOf(err))
	}
	_, err := load(t, "policies:\n- {match: a, health.warning-below: 95}\n- {match: '/a\\.b.*/', health.critical-below: 90}")
	require.NoError(t, err, "a policy may lean on one that covers it")
}

func TestAFileOfPoliciesIsAListOrHasOne(t *testing.T) {
	const list = "\n- match: prod\n  mode: auto\n  delete.ignore-tables: [a, b]\n"
	want := []policy.Rule{{
		Match: "prod", Settings: policy.Settings{"mode": "auto", "delete.ignore-tables": "a,b"}, Place: "p.yaml, line 2",
		KeyPlaces: map[string]string{"mode": "p.yaml, line 3", "delete.ignore-tables": "p.yaml, line 4"},
	}}
	for _, content := range []string{list, "policies:" + list + "catalog: {a: {token: '${UNSET}'}}", "\uFEFF" + strings.ReplaceAll(list, "\n", "\r\n")} {
		rules, err := config.ReadPolicies(write(t, t.TempDir(), "p.yaml", content))
		require.NoError(t, err)
		require.Equal(t, want, rules)
	}
	for content, message := range map[string]string{
		"": "holds no policies", "policys:" + list: `line 1: unknown key "policys"`, "match: prod": "line 1: the policies must be a list",
	} {
		_, err := config.ReadPolicies(write(t, t.TempDir(), "p.yaml", content))
		require.ErrorContains(t, err, message)
	}
}

func TestAPolicyReadsTheSameHoweverItIsSpelled(t *testing.T) {
	isolate(t)
	parse := func(settings string) policy.Policy {
		loaded, err := load(t, "policies:\n- {match: a, "+settings+"}")
		require.NoError(t, err)
		parsed, err := policy.Parse(loaded.Policies[0].Settings)
		require.NoError(t, err)
		return parsed
	}
	clean := parse("mode: auto, hold: true, compact: {target-file-size: 256MiB, max-files-to-rewrite: 1000}, expire.older-than: 14d, orphans.max-share: 0.5")
	for _, settings := range []string{
		`mode: AUTO, hold: "Yes", compact: {target-file-size: "268435456", max-files-to-rewrite: "1,000"}, expire.older-than: 2 Weeks, orphans.max-share: 50%`,
		`mode: " auto", hold: 1, compact: {target-file-size: 0.25 gb, max-files-to-rewrite: 1_000}, expire.older-than: P14D, orphans.max-share: '.5'`,
		"mode: auto, hold: on, compact: {target-file-size: 256\u00a0megabytes, max-files-to-rewrite: 1000.0}, expire.older-than: 13d\u00a024h, orphans.max-share: 50 %",
	} {
		require.Equal(t, clean, parse(settings), settings)
	}
}
