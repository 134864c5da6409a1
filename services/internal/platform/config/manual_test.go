package config

import (
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/policy"
)

func TestTheManualListsEveryKey(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/configuration.md")
	require.NoError(t, err)
	for _, key := range slices.AppendSeq(policy.Keys(), maps.Keys(new(Config).setters())) {
		require.Contains(t, string(manual), "`"+key+"`")
	}
}
