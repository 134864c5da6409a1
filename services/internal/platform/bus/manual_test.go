package bus

import (
	"strings"
	"testing"

	"github.com/serac-lakehouse/serac/services/internal/manualtest"
)

func TestTheManualListsEverySubjectWithItsStream(t *testing.T) {
	actual := []string{eventPrefix + " in " + eventStream}
	for _, queue := range []Queue{Scans, Health, Tasks, Layouts, queries} {
		stream := queue.streamConfig()
		actual = append(actual, strings.TrimRight(stream.Subjects[0], "*>")+" in "+stream.Name)
	}
	var documented []manualtest.Passage
	for _, row := range manualtest.Read(t, "docs/architecture.md").Rows("Subject") {
		prefix, _, _ := strings.Cut(row.Cells["Subject"].Text, "<")
		documented = append(documented, manualtest.Passage{Place: row.Place, Text: prefix + " in " + row.Cells["Stream"].Text})
	}
	manualtest.Agree(t, documented, actual, "the subjects of docs/architecture.md")
}
