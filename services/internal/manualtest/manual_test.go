package manualtest

import (
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// checkTarget takes a path from the repository's root.
func checkTarget(t *testing.T, place, file, anchor string) {
	if _, err := fs.Stat(os.DirFS(root(t)), file); err != nil {
		t.Errorf("%s: there is no %s. Correct the link, or add the file.", place, file)
	} else if anchor != "" && !Read(t, file).anchors[anchor] {
		t.Errorf("%s: %s has no heading for #%s. If the section has moved, point the link there.", place, file, anchor)
	}
}

func TestEveryRelativeLinkLeadsToAFileAndAHeading(t *testing.T) {
	for _, page := range Pages(t) {
		for _, link := range page.links {
			target, err := url.Parse(link.Text)
			require.NoError(t, err, link.Place)
			switch {
			case target.IsAbs():
			case target.Path == "":
				checkTarget(t, link.Place, page.Name, target.Fragment)
			default:
				checkTarget(t, link.Place, path.Join(path.Dir(page.Name), target.Path), target.Fragment)
			}
		}
	}
}

func TestEveryPageIsInTheContents(t *testing.T) {
	contents := Read(t, "docs/README.md")
	for _, page := range Pages(t) {
		isListed := slices.ContainsFunc(contents.links, func(link Passage) bool { return link.Text == path.Base(page.Name) })
		assert.True(t, isListed || path.Base(page.Name) == "README.md", "Add a link to %s in docs/README.md.", page.Name)
	}
}

func TestEveryPageThatTheCodeNamesIsThere(t *testing.T) {
	repository, mention := os.DirFS(root(t)), regexp.MustCompile(`\b(docs/[\w-]+\.md)(?:#([\w-]+))?`)
	for _, dir := range []string{"deploy", "pkg", "proto", "services"} {
		require.NoError(t, fs.WalkDir(repository, dir, func(file string, _ fs.DirEntry, err error) error {
			if err != nil || !slices.Contains([]string{".go", ".proto", ".py", ".sh", ".yaml"}, path.Ext(file)) {
				return err
			}
			source, err := fs.ReadFile(repository, file)
			for _, found := range mention.FindAllStringSubmatch(string(source), -1) {
				checkTarget(t, file, found[1], found[2])
			}
			return err
		}))
	}
}

func TestTheManualListsEveryAlertWithItsSeverity(t *testing.T) {
	rules, err := fs.ReadFile(os.DirFS(root(t)), "deploy/helm/serac/monitoring/alerts.yaml")
	require.NoError(t, err)
	var alerts []string
	for _, found := range regexp.MustCompile(`(?s)- alert: (\w+).*?severity: (\w+)`).FindAllStringSubmatch(string(rules), -1) {
		alerts = append(alerts, strings.Join(found[1:], ", "))
	}
	var documented []Passage
	for _, row := range Read(t, "docs/metrics.md").Rows("Alert") {
		documented = append(documented, Passage{row.Place, row.Cells["Alert"].Text + ", " + row.Cells["Severity"].Text})
	}
	require.NotEmpty(t, alerts)
	Agree(t, documented, alerts, "the alerts of docs/metrics.md")
}
