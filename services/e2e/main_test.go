// Package e2e_test runs Serac's real programs against real tables.
package e2e_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// patience only bounds a test that is going to fail.
const patience = 90 * time.Second

// programs are built once for all the tests, since linking one takes seconds.
var programs struct {
	dir   string
	built sync.Map
}

func TestMain(m *testing.M) {
	var err error
	if programs.dir, err = os.MkdirTemp("", "serac-e2e-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(programs.dir)
	m.Run()
}

// binary returns the path of a program, such as "serac" or "serac-executor".
func binary(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(programs.dir, name)
	build, _ := programs.built.LoadOrStore(name, sync.OnceValue(func() error {
		service := "cli"
		if suffix, isService := strings.CutPrefix(name, "serac-"); isService {
			service = suffix
		}
		output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "../"+service+"/cmd/"+name).CombinedOutput()
		if err != nil {
			return fmt.Errorf("build %s: %w\n%s", name, err, output)
		}
		return dependOnSources()
	}))
	require.NoError(t, build.(func() error)())
	return path
}

// dependOnSources lists the product's directories, so that go test's cache forgets a pass when a file in them changes.
func dependOnSources() error {
	for _, dir := range []string{"..", "../../gen", "../../pkg"} {
		if err := filepath.WalkDir(dir, func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return err
		}
	}
	return nil
}

// environment is all that a program under test is given: an empty home, no settings of whoever runs the tests,
// and no search for a cloud's metadata service.
func environment(t testing.TB, extra ...string) []string {
	return slices.Concat([]string{"HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir(), "AWS_EC2_METADATA_DISABLED=true"}, extra)
}
