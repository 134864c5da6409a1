package render

import (
	"strings"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// Files lists a ledger a page at a time, and remembers only its totals and how wide its columns have become.
type Files struct {
	style  Style
	trash  bool
	widths []int
	states tallies
	files  int64
	bytes  int64
}

// Ledger starts a listing of files in any state.
func (s Style) Ledger() *Files { return &Files{style: s, states: tallies{}} }

// Trash starts a listing of trashed files.
func (s Style) Trash() *Files { return &Files{style: s, states: tallies{}, trash: true} }

// Page returns the lines for the next entries.
func (f *Files) Page(entries []*seracv1.LedgerEntry) (string, error) {
	list, titles, row := grid{align: "llllrl", whole: true}, []string{"table", "reason", "state", "when", "size", "location"}, ledgerRow
	if f.trash {
		list.align, titles, row = "lllrl", []string{"table", "trashed", "deletion due", "size", "location"}, trashRow
	}
	if f.files == 0 && len(entries) > 0 {
		f.widths = make([]int, len(titles))
		list.head(titles...)
	}
	list.widths = f.widths
	for _, entry := range entries {
		list.row(row(entry)...)
		if note := noteOf(entry); note != "" {
			list.row(append(make([]span, len(titles)-1), yellow.text(note))...)
		}
		f.files, f.bytes = f.files+1, f.bytes+entry.GetSize()
		f.states[word(entry.GetState())]++
	}
	p := f.style.page()
	p.grid(list)
	return p.String(), nil
}

func ledgerRow(entry *seracv1.LedgerEntry) []span {
	when := ago(entry.GetStateTime())
	if state := entry.GetState(); entry.GetDueTime() != nil &&
		(state == seracv1.LedgerState_LEDGER_STATE_WAITING || state == seracv1.LedgerState_LEDGER_STATE_TRASHED) {
		when = "due " + due(entry.GetDueTime())
	}
	return []span{
		plain.text(entry.GetTable()), plain.text(word(entry.GetReason())), plain.text(word(entry.GetState())),
		plain.text(when), plain.text(words.Size(entry.GetSize())), plain.text(entry.GetLocation()),
	}
}

func trashRow(entry *seracv1.LedgerEntry) []span {
	return []span{
		plain.text(entry.GetTable()), plain.text(ago(entry.GetStateTime())), plain.text(due(entry.GetDueTime())),
		plain.text(words.Size(entry.GetSize())), plain.text(entry.GetLocation()),
	}
}

func noteOf(entry *seracv1.LedgerEntry) string {
	if entry.GetInHand() {
		return strings.TrimPrefix(oneLine(entry.GetNote())+"; a purge has it in hand, so it may be gone already", "; ")
	}
	return oneLine(entry.GetNote())
}

// End sums the listing up.
func (f *Files) End() string {
	p := f.style.page()
	switch {
	case f.files == 0 && f.trash:
		p.line(plain.text("Nothing is in the trash."))
	case f.files == 0:
		p.line(plain.text("No such files are on the ledger."))
	case f.trash:
		p.line()
		p.hang(nil, plain.textf("%s. To bring files back: serac trash restore TABLE LOCATION..., or --all.", words.FilesAndSize(f.files, f.bytes)))
	default:
		p.line()
		p.line(plain.textf("%s: %s", words.FilesAndSize(f.files, f.bytes), f.states.list("proposed", "waiting", "trashed", "deleted", "kept", "restored")))
	}
	return p.String()
}
