package local

import (
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCopyWithoutALinkIsCompleteOrAbsent(t *testing.T) {
	sources, targets := t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(sources+"/a", []byte("a"), 0o600))
	require.NoError(t, os.WriteFile(sources+"/b", []byte("b"), 0o600))

	require.NoError(t, copyBytes(sources+"/a", targets+"/copy"))
	require.ErrorIs(t, copyBytes(sources+"/b", targets+"/copy"), fs.ErrExist)
	require.Error(t, copyBytes(sources, targets+"/unreadable"))

	content, err := os.ReadFile(targets + "/copy")
	require.NoError(t, err)
	require.Equal(t, "a", string(content))
	left, err := os.ReadDir(targets)
	require.NoError(t, err)
	require.Len(t, left, 1)
}
