package render

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

// Trail lists the audit trail a page at a time, and remembers only how wide its columns have become.
type Trail struct {
	style  Style
	widths []int
}

// Audit starts a listing of the audit trail.
func (s Style) Audit() *Trail { return &Trail{style: s} }

// Page returns the lines for the next entries.
func (t *Trail) Page(entries []*seracv1.AuditEntry) (string, error) {
	list := grid{align: "llllll"}
	if t.widths == nil && len(entries) > 0 {
		t.widths = make([]int, len(list.align))
		list.head("time", "actor", "action", "subject", "outcome", "detail")
	}
	list.widths = t.widths
	for _, entry := range withoutAnsweredAttempts(entries) {
		outcome, run := map[string]ink{"denied": red, "failed": red, "attempted": yellow}[entry.GetOutcome()].text(entry.GetOutcome()), ""
		if entry.GetRunId() != "" && !strings.Contains(entry.GetDetail(), entry.GetRunId()) {
			run = "run " + entry.GetRunId()
		}
		list.row(faint.text(clock(entry.GetActionTime())), plain.text(entry.GetActor()), plain.text(entry.GetAction()),
			plain.text(entry.GetSubject()), outcome, plain.text(joined(": ", run, oneLine(entry.GetDetail()))))
	}
	p := t.style.page()
	p.grid(list)
	return p.String(), nil
}

// withoutAnsweredAttempts keeps the entry that precedes every change only if no outcome follows on its page.
func withoutAnsweredAttempts(entries []*seracv1.AuditEntry) (kept []*seracv1.AuditEntry) {
	outcomes := map[[3]string]int{}
	for _, entry := range slices.Backward(entries) {
		switch call := [3]string{entry.GetActor(), entry.GetAction(), entry.GetSubject()}; entry.GetOutcome() {
		case "ok", "failed":
			outcomes[call]++
		case "attempted":
			if outcomes[call] > 0 {
				outcomes[call]--
				continue
			}
		}
		kept = append(kept, entry)
	}
	slices.Reverse(kept)
	return kept
}

// End says so if there was nothing to list.
func (t *Trail) End() string {
	if t.widths == nil {
		return t.style.Note("The audit trail has no such entries.")
	}
	return ""
}

// AuditJSONLines writes each entry as a line of JSON.
type AuditJSONLines struct{}

// Page returns the lines for the next entries.
func (AuditJSONLines) Page(entries []*seracv1.AuditEntry) (string, error) {
	var out bytes.Buffer
	for _, entry := range entries {
		encoded, err := withZeros.Marshal(entry)
		if err == nil {
			err = json.Compact(&out, encoded)
		}
		if err != nil {
			return "", err
		}
		out.WriteByte('\n')
	}
	return out.String(), nil
}

// End has nothing to add.
func (AuditJSONLines) End() string { return "" }

// AuditCSV writes entries for a spreadsheet, under a row of titles.
type AuditCSV struct {
	begun bool
}

// Page returns the rows for the next entries.
func (c *AuditCSV) Page(entries []*seracv1.AuditEntry) (string, error) {
	var rows [][]string
	if !c.begun {
		rows, c.begun = append(rows, []string{"id", "time", "actor", "action", "subject", "run", "outcome", "detail"}), true
	}
	for _, entry := range entries {
		rows = append(rows, []string{
			entry.GetId(), entry.GetActionTime().AsTime().Format(time.RFC3339Nano), textCell(entry.GetActor()), textCell(entry.GetAction()),
			textCell(entry.GetSubject()), textCell(entry.GetRunId()), textCell(entry.GetOutcome()), textCell(entry.GetDetail()),
		})
	}
	var out strings.Builder
	err := csv.NewWriter(&out).WriteAll(rows)
	return out.String(), err
}

// End has nothing to add.
func (*AuditCSV) End() string { return "" }

// formula finds where a spreadsheet could start to calculate. Those of some countries begin a new cell at a semicolon.
var formula = regexp.MustCompile(`(^|;)([\s\pZ"]*[-+=@－＋＝＠])`)

// textCell puts an apostrophe before a formula, and spells out the tabs and line ends that could start another cell.
func textCell(text string) string { return formula.ReplaceAllString(safe(text), "$1'$2") }
