package config_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/platform/config"
)

func TestLimitsAreReadForTheLakeAndForEachCatalog(t *testing.T) {
	isolate(t)
	const lake = "catalog: {lake: {uri: 'sqlite:///catalog.db'}}\n"
	loaded, err := load(t, lake+"limits: {concurrent-runs: '3', catalogs: {lake: {bytes-per-day: 2 GB, concurrent-runs: 1}, other: }}")
	require.NoError(t, err)
	want := config.Default().Limits
	want.ConcurrentRuns, want.Catalogs = 3, map[string]config.Limit{"lake": {ConcurrentRuns: 1, BytesPerDay: 2 << 30}}
	require.Equal(t, want, loaded.Limits)

	for content, message := range map[string]string{
		"limits: {concurrent-runs: 0}":                     `line 2: limits.concurrent-runs: "0" is not a whole number`,
		"limits: {bytes-a-day: 1TB}":                       `line 2: unknown key "limits.bytes-a-day"; the nearest is "limits.bytes-per-day"`,
		"limits: {catalogs: {lake: {concurent-runs: 1}}}":  `the nearest is "limits.catalogs.lake.concurrent-runs"`,
		"limits: {catalogs: {laek: {concurrent-runs: 1}}}": `limits.catalogs.laek names no configured catalog; the nearest is "lake"`,
	} {
		_, err := load(t, lake+content)
		require.ErrorContains(t, err, message)
	}
}
