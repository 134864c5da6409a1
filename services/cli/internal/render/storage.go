package render

import (
	"strings"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

func isSwept(table *seracv1.Table) bool { return table.GetHealth().GetStorage().GetSweepTime() != nil }

// storage adds the files that no snapshot needs to a table's signals.
func (g *grid) storage(table *seracv1.Table) {
	storage := table.GetHealth().GetStorage()
	add := func(label string, files, bytes int64, rest string) {
		if files > 0 {
			g.row(faint.text(label), plain.text(words.FilesAndSize(files, bytes)+rest))
		}
	}
	switch {
	case !isSwept(table):
		g.row(faint.text("orphans"), plain.textf("not swept yet; serac plan %s finds them", words.Argument(table.GetName())))
	case storage.GetOrphanFiles() == 0:
		g.row(faint.text("orphans"), plain.textf("none; swept %s", ago(storage.GetSweepTime())))
	default:
		add("orphans", storage.GetOrphanFiles(), storage.GetOrphanBytes(), "; swept "+ago(storage.GetSweepTime()))
	}
	add("waiting", storage.GetWaitingFiles(), storage.GetWaitingBytes(), " on the ledger")
	add("trash", storage.GetTrashFiles(), storage.GetTrashBytes(), "")
	if storage.GetDueTime() != nil {
		g.row(faint.text("purge"), plain.textf("first due %s", due(storage.GetDueTime())))
	}
	add("reclaimed", storage.GetDeletedFiles(), storage.GetDeletedBytes(), " so far")
}

func orphanBytes(table *seracv1.Table) span {
	if !isSwept(table) {
		return faint.text("?")
	}
	return plain.text(words.Size(table.GetHealth().GetStorage().GetOrphanBytes()))
}

func (p *page) storageTotals(tables []*seracv1.Table) {
	var parts []string
	add := func(where string, bytesOf func(*seracv1.Storage) int64) {
		var bytes int64
		for _, table := range tables {
			bytes += bytesOf(table.GetHealth().GetStorage())
		}
		if bytes > 0 {
			parts = append(parts, words.Size(bytes)+" "+where)
		}
	}
	add("in orphans", (*seracv1.Storage).GetOrphanBytes)
	add("waiting on the ledger", (*seracv1.Storage).GetWaitingBytes)
	add("in the trash", (*seracv1.Storage).GetTrashBytes)
	add("reclaimed so far", (*seracv1.Storage).GetDeletedBytes)
	if len(parts) > 0 {
		p.hang([]span{plain.text("Storage: ")}, plain.text(strings.Join(parts, ", ")))
	}
	unswept := 0
	for _, table := range tables {
		if table.GetHealth() != nil && table.GetProblem() == nil && !isSwept(table) {
			unswept++
		}
	}
	if unswept > 0 {
		p.hang(nil, faint.textf("%s not swept for orphans yet; serac plan finds them.", words.Count(unswept, "table")))
	}
}
