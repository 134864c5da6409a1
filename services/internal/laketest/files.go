package laketest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
)

// These reach a file by its exact location, behind the back of the catalog and of Serac.

// Put creates or replaces a file.
func (l *Lake) Put(location string, content []byte) {
	l.t.Helper()
	if isOnS3(location) {
		require.NoError(l.t, objects{}.WriteFile(location, content))
		return
	}
	require.NoError(l.t, os.MkdirAll(filepath.Dir(pathOf(location)), 0o700))
	require.NoError(l.t, os.WriteFile(pathOf(location), content, 0o600))
}

// Get reads a file, which must exist.
func (l *Lake) Get(location string) []byte {
	l.t.Helper()
	content, err := read(location)
	require.NoError(l.t, err)
	return content
}

// Exists reports whether there is a file at the location.
func (l *Lake) Exists(location string) bool {
	l.t.Helper()
	_, err := read(location)
	if !errors.Is(err, fs.ErrNotExist) {
		require.NoError(l.t, err)
	}
	return err == nil
}

// Remove deletes a file, which must exist.
func (l *Lake) Remove(location string) {
	l.t.Helper()
	require.True(l.t, l.Exists(location), "%s is not there to remove", location)
	if isOnS3(location) {
		require.NoError(l.t, objects{}.Remove(location))
	} else {
		require.NoError(l.t, os.Remove(pathOf(location)))
	}
}

// Files returns the sorted locations of all files below a directory, hidden ones too. The trailing slash is optional.
func (l *Lake) Files(directory string) []string {
	l.t.Helper()
	directory = strings.TrimSuffix(directory, "/") + "/"
	list := namesOnDisk
	if isOnS3(directory) {
		list = objects{}.names
	}
	files, err := list(directory)
	require.NoError(l.t, err)
	for i, name := range files {
		files[i] = directory + name
	}
	slices.Sort(files)
	return files
}

func namesOnDisk(directory string) (names []string, err error) {
	err = fs.WalkDir(os.DirFS(pathOf(directory)), ".", func(name string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err == nil && entry.Type().IsRegular() {
			names = append(names, name)
		}
		return err
	})
	return names, err
}

func read(location string) ([]byte, error) {
	if isOnS3(location) {
		return objects{}.ReadFile(location)
	}
	return os.ReadFile(pathOf(location))
}

func isOnS3(location string) bool { return strings.HasPrefix(location, "s3") }

func pathOf(location string) string {
	return strings.TrimPrefix(strings.TrimPrefix(location, "file://"), "file:")
}
