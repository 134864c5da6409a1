package route_test

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage/route"
)

var disk = route.New().Store(nil)

func TestDiskListingKeepsTheSpellingAndFollowsNoLinkBelowTheRoot(t *testing.T) {
	root := t.TempDir()
	put(t, disk, root+"/", "t/d/f", "other/g")
	require.NoError(t, os.Symlink(root+"/other", root+"/t/directory-link"))
	require.NoError(t, os.Symlink(root+"/other/g", root+"/t/file-link"))
	require.NoError(t, os.Symlink(root+"/t", root+"/alias"))
	for _, directory := range []string{root + "/t/", "file:" + root + "/t/", "file://" + root + "//t/", "file://localhost" + root + "/alias/"} {
		require.Equal(t, []string{directory + "d/f"}, list(t, disk, directory))
	}
	require.Error(t, disk.List(t.Context(), root+"/other/g/", nil), "a file is not an empty directory")
}

func TestDiskListingOfManyDirectoriesAndALongOneIsComplete(t *testing.T) {
	root := t.TempDir() + "/"
	seed := put(t, disk, t.TempDir()+"/", "seed")[0]
	var want []string
	for i := range 2600 {
		directory := root
		if i%26 == 0 {
			directory += fmt.Sprintf("%d/%d/", i%40, i)
			require.NoError(t, os.MkdirAll(directory, 0o700))
		}
		want = append(want, fmt.Sprint(directory, "f", i))
		require.NoError(t, os.Link(seed, want[i]))
	}
	slices.Sort(want)
	require.Equal(t, want, list(t, disk, root))
	require.Nil(t, disk.Delete(t.Context(), want))
	require.Empty(t, list(t, disk, root))
	require.DirExists(t, root+"0/0")
}

func TestDiskEntryIsDescribedOnlyWhenAsked(t *testing.T) {
	root := t.TempDir() + "/"
	file := put(t, disk, root, "f")[0]
	var listed storage.Entry
	require.NoError(t, disk.List(t.Context(), root, func(entry storage.Entry) error {
		listed = entry
		return nil
	}))
	require.NoError(t, os.Chtimes(file, time.Unix(0, 0), time.Unix(0, 0)))
	info, err := listed.Info()
	require.NoError(t, err)
	require.Zero(t, info.ModTime, "the epoch is no time")

	require.NoError(t, os.Remove(file))
	_, err = listed.Info()
	require.ErrorIs(t, err, fs.ErrNotExist)
}

func TestDiskDeleteTakesTheChecksumButNoEmptyDirectory(t *testing.T) {
	root := t.TempDir() + "/"
	files := put(t, disk, root, ".b.crc", "b", ".a.crc", "a")
	require.NoError(t, os.Mkdir(root+"empty", 0o700))
	outcomes := disk.Delete(t.Context(), []string{root + "a", root + "empty"})
	require.NoError(t, outcomes[0])
	require.Error(t, outcomes[1])
	require.Equal(t, files[:2], list(t, disk, root))
	require.DirExists(t, root+"empty")
}

func TestDiskCopyOfAnOldFileIsNew(t *testing.T) {
	root, old := t.TempDir()+"/", time.Now().AddDate(-1, 0, 0)
	require.NoError(t, os.Chtimes(put(t, disk, root, "f")[0], old, old))
	require.NoError(t, disk.Copy(t.Context(), root+"f", root+"copy"))
	info, err := disk.Stat(t.Context(), root+"copy")
	require.NoError(t, err)
	require.WithinDuration(t, time.Now(), info.ModTime, time.Hour)
}
