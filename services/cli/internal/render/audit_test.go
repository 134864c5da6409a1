package render_test

import (
	"encoding/csv"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/cli/internal/render"
)

func TestNoCellOfAnExportIsAFormula(t *testing.T) {
	export, text := &render.AuditCSV{}, ""
	var want []string
	for typed, cell := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "  =1": "'  =1", "＝1": "'＝1",
		"\t=1": `\t=1`, "a\r\n=1": `a\r\n=1`, "a;=1": "a;'=1", `a;"=1`: `a;'"=1`, `mode=auto, "so"`: `mode=auto, "so"`,
	} {
		page, err := export.Page([]*seracv1.AuditEntry{{Actor: typed, Subject: typed, Detail: typed}})
		require.NoError(t, err)
		text, want = text+page, append(want, cell)
	}
	rows, err := csv.NewReader(strings.NewReader(text + export.End())).ReadAll()
	require.NoError(t, err)
	require.Equal(t, []string{"id", "time", "actor", "action", "subject", "run", "outcome", "detail"}, rows[0])
	require.Len(t, rows, 1+len(want))
	for index, row := range rows[1:] {
		require.Equal(t, []string{want[index], want[index], want[index]}, []string{row[2], row[4], row[7]})
	}
}

func TestJSONLinesKeepEachEntryExactAndOnOneLine(t *testing.T) {
	entries := []*seracv1.AuditEntry{{Id: "1", Detail: "=two\nlines"}, {Id: "2"}}
	text, err := render.AuditJSONLines{}.Page(entries)
	require.NoError(t, err)
	var read []*seracv1.AuditEntry
	for line := range strings.Lines(text) {
		read = append(read, &seracv1.AuditEntry{})
		require.NoError(t, protojson.Unmarshal([]byte(line), read[len(read)-1]))
	}
	require.EqualExportedValues(t, entries, read)
}

func TestTheTrailShowsAnAttemptOnlyWhileItsOutcomeIsUnknown(t *testing.T) {
	var entries []*seracv1.AuditEntry
	for index, outcome := range []string{"attempted", "denied", "attempted", "ok"} {
		entries = append(entries, &seracv1.AuditEntry{Action: "StartRun", Outcome: outcome, Detail: fmt.Sprint("entry ", index)})
	}
	text, err := render.Style{}.Audit().Page(entries)
	require.NoError(t, err)
	require.Equal(t, []string{"entry 0", "entry 1", "entry 3"}, regexp.MustCompile(`entry \d`).FindAllString(text, -1))
}
