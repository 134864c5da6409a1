package check

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

const damageReported = 1000

// tally adds up findings. It keeps the text of only the damage that will be reported.
type tally struct {
	mutex                sync.Mutex
	bytes, footersUnread int64
	damaged              map[fileID]bool
	reports              []report
}

type report struct {
	*seracv1.Damage
	id fileID
}

func (t *tally) add(id fileID, location string, found finding) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.bytes += found.size
	if found.footerUnread {
		t.footersUnread++
	}
	if found.fault == "" {
		return
	}
	// Protobuf insists on UTF-8, which a corrupt file may not give.
	damage := &seracv1.Damage{Location: strings.ToValidUTF8(location, "\uFFFD"), Fault: strings.ToValidUTF8(found.fault, "\uFFFD")}
	t.damaged[id], t.reports = true, append(t.reports, report{Damage: damage, id: id})
	if len(t.reports) == 2*damageReported {
		t.reports = t.firstReports()
	}
}

func (t *tally) firstReports() []report {
	slices.SortFunc(t.reports, func(a, b report) int { return cmp.Compare(a.id, b.id) })
	return t.reports[:min(len(t.reports), damageReported)]
}
