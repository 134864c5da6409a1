package command

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

func TestAWordFromAnotherToolIsAnsweredWithACommandThatExists(t *testing.T) {
	for typed, meant := range guesses {
		root := commandTree()
		refusal := root.RunE(root, strings.Fields(typed)[1:])
		require.Equal(t, "Did you mean "+meant+"?", fault.RemedyOf(refusal))
		require.NoError(t, parseLine(strings.Fields(meant)[1:], false), meant)
	}
}
