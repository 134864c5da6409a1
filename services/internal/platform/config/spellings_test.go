package config_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

func TestACatalogsFlagsAreSpelledAsJavaReadsThem(t *testing.T) {
	isolate(t)
	t.Setenv("PYICEBERG_CATALOG__LAKE__REST__SIGV4_ENABLED", "1")
	loaded, err := load(t, "catalog: {lake: {type: rest, s3: {delete-enabled: no, anonymous: Y, path-style-access: , region: 'on'}}}")
	require.NoError(t, err)
	require.Equal(t, catalogs{"lake": {
		"type": "rest", "rest.sigv4-enabled": "true",
		"s3.delete-enabled": "false", "s3.anonymous": "true", "s3.path-style-access": "", "s3.region": "on",
	}}, loaded.Catalogs)

	_, err = load(t, "catalog: {lake: {type: rest, s3.delete-enabled: never}}")
	require.EqualError(t, err, `s3.delete-enabled of the catalog "lake" must be true or false`)
}

func TestAVariableReachesACatalogWithAnUnderscoreInItsName(t *testing.T) {
	isolate(t)
	t.Setenv("PYICEBERG_CATALOG__MY_LAKE__WAREHOUSE", "w")
	loaded, err := load(t, "catalog: {my_lake: {type: rest}}")
	require.NoError(t, err)
	require.Equal(t, catalogs{"my_lake": {"type": "rest", "warehouse": "w"}}, loaded.Catalogs)
}

func TestAPathMayStartAtHome(t *testing.T) {
	home := isolate(t)
	write(t, home, "serac.yaml", "executor.scratch-dir: ~/scratch\ntls.ca: ~/ca.pem\ntelemetry.sources: [{location: ~/logs}]")
	loaded, err := config.Load(config.Options{File: "~/serac.yaml", StateDir: "~/state"})
	require.NoError(t, err)
	require.Equal(t,
		[]string{filepath.Join(home, "state"), filepath.Join(home, "scratch"), filepath.Join(home, "ca.pem"), home + "/logs/"},
		[]string{loaded.StateDir, loaded.Executor.ScratchDir, loaded.Access.TLS.CA, loaded.Telemetry.Sources[0].Location})
}

func TestLimitsAndCallersTakeDottedKeysToo(t *testing.T) {
	isolate(t)
	loaded, err := load(t, "limits.catalogs.prod.concurrent-runs: 2\nauth.oidc.groups: [{name: data, roles: viewer}]")
	require.NoError(t, err)
	require.Equal(t, 2, loaded.Limits.Catalogs["prod"].ConcurrentRuns)
	require.Len(t, loaded.Access.Groups["data"], 1)
}

func TestAnOffThatAToolHasTurnedIntoFalseIsStillOff(t *testing.T) {
	isolate(t)
	loaded, err := load(t, "policies: [{match: prod, mode: false, layout: {mode: false}, hold: false}]")
	require.NoError(t, err)
	require.Equal(t, policy.Settings{"mode": "off", "layout.mode": "off", "hold": "false"}, loaded.Policies[0].Settings)
}
