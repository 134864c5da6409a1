package ledger

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"sync"
	"time"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// digest stands for a file in 16 bytes, so that a million take 16 MB.
type digest [16]byte

func digestOf(location, trashLocation string) digest {
	sum := sha256.Sum256([]byte(location + "\x00" + trashLocation))
	return digest(sum[:])
}

func compareDigests(a, b digest) int { return bytes.Compare(a[:], b[:]) }

// Approvals keeps proposals within approved lots. Such a lot never changes, so each is read once for all the batches
// of a plan. The zero value is ready, and safe for concurrent use.
type Approvals struct {
	mutex sync.Mutex
	lots  map[string]approvedLot
}

type approvedLot struct {
	sorted []digest
	used   time.Time
}

// Narrow drops the files that are not in a lot. The empty id is a lot without files.
func (a *Approvals) Narrow(state store.Reader, lotID string, files []*workerv1.LedgerFile, now time.Time) (_ []*workerv1.LedgerFile, err error) {
	a.mutex.Lock()
	lot, isRead := a.lots[lotID]
	a.mutex.Unlock()
	if !isRead {
		if lot.sorted, err = readDigests(state, lotID); err != nil {
			return nil, err
		}
	}
	a.remember(lotID, approvedLot{sorted: lot.sorted, used: now})
	return slices.DeleteFunc(files, func(file *workerv1.LedgerFile) bool {
		_, isApproved := slices.BinarySearchFunc(lot.sorted, digestOf(file.Location, file.TrashLocation), compareDigests)
		return !isApproved
	}), nil
}

func (a *Approvals) remember(id string, lot approvedLot) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.lots == nil {
		a.lots = map[string]approvedLot{}
	}
	a.lots[id] = lot
}

// Forget frees the memory of the lots that have not been used since a time.
func (a *Approvals) Forget(since time.Time) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for id, lot := range a.lots {
		if lot.used.Before(since) {
			delete(a.lots, id)
		}
	}
}

func readDigests(state store.Reader, lotID string) (sorted []digest, err error) {
	for page, err := range state.Pages(lotID, 0, store.PageFilter{States: store.AnyState}) {
		if err != nil {
			return nil, err
		}
		for _, entry := range page.Entries {
			sorted = append(sorted, digestOf(entry.Location, entry.TrashLocation))
		}
	}
	slices.SortFunc(sorted, compareDigests)
	return sorted, nil
}
