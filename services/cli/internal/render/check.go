package render

import (
	"github.com/dustin/go-humanize"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

const shownDamage = 20

// Check tells whether a table has all its files, and if not, what can be done.
func (s Style) Check(check *seracv1.CheckTableResponse, deep bool) string {
	p := s.page()
	if check.GetDamagedFiles() > 0 {
		p.damage(check)
	} else {
		proven := "size"
		if deep {
			proven = "size and footer"
		}
		p.line(green.text("✓ "), bold.text(check.GetTable()), green.text("  intact"))
		p.hang([]span{spaces(2)}, plain.textf("%s in %s, each there with the right %s",
			words.FilesAndSize(check.GetFiles(), check.GetBytes()), words.Count(check.GetSnapshots(), "snapshot"), proven))
	}
	if unread := check.GetFootersUnread(); unread > 0 {
		p.hang([]span{spaces(2)}, yellow.textf("checked by size alone: %s in a format whose footer Serac cannot read", words.Count(unread, "file")))
	}
	return p.String()
}

func (p *page) damage(check *seracv1.CheckTableResponse) {
	p.line(red.text("✗ "), bold.text(check.GetTable()), red.text("  damaged: "), plain.textf("%s of %s, in %s of %s",
		humanize.Comma(check.GetDamagedFiles()), words.Count(check.GetFiles(), "file"),
		humanize.Comma(check.GetDamagedSnapshots()), words.Count(check.GetSnapshots(), "snapshot")))
	shown := check.GetDamage()[:min(shownDamage, len(check.GetDamage()))]
	for _, damage := range shown {
		p.line(spaces(2), plain.text(damage.GetLocation()))
		p.hang([]span{spaces(4)}, faint.textf("%s; last named by snapshot %d", oneLine(damage.GetFault()), damage.GetSnapshotId()))
	}
	if more := check.GetDamagedFiles() - int64(len(shown)); more > 0 {
		p.line(faint.textf("  and %s; --output json lists up to 1,000", words.Count(more, "more file")))
	}
	p.line()
	switch intact := check.GetNewestIntact(); {
	case check.GetCurrent() == nil || intact.GetId() == check.GetCurrent().GetId():
		p.hang(nil, plain.text("The current snapshot is intact. Reading a damaged one, by time travel, tag or branch, fails until its files are put back."))
	case intact == nil:
		p.hang(nil, plain.text("The current snapshot is damaged, and so is each before it. Put the files back from a backup or the bucket's versions."))
	default:
		p.hang(nil, plain.textf("The current snapshot is damaged. The newest intact one is %d (%s, %s).",
			intact.GetId(), intact.GetOperation(), ago(intact.GetCommitTime())))
		p.hang(nil, plain.text("Put the files back if you can. If not, this shows which commits going back would undo, and asks:"))
		p.line(spaces(2), bold.textf("serac rollback %s --to %d", words.Argument(check.GetTable()), intact.GetId()))
	}
}
