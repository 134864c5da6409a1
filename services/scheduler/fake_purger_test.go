package scheduler

import (
	"cmp"
	"io"
	"slices"
	"strings"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const (
	purgeTask = workerv1.TaskKind_TASK_KIND_PURGE

	expire  = seracv1.Step_STEP_EXPIRE
	orphans = seracv1.Step_STEP_ORPHANS
	purge   = seracv1.Step_STEP_PURGE

	asItWas  = seracv1.LedgerState_LEDGER_STATE_UNSPECIFIED
	trashed  = seracv1.LedgerState_LEDGER_STATE_TRASHED
	deleted  = seracv1.LedgerState_LEDGER_STATE_DELETED
	kept     = seracv1.LedgerState_LEDGER_STATE_KEPT
	restored = seracv1.LedgerState_LEDGER_STATE_RESTORED

	executeSwitch = seracv1.SwitchName_SWITCH_NAME_EXECUTE
	deleteSwitch  = seracv1.SwitchName_SWITCH_NAME_DELETE

	fileBytes = 10
)

func only(steps ...seracv1.Step) *seracv1.StartRunRequest {
	return &seracv1.StartRunRequest{Table: events, Steps: steps}
}

// purging asks for a purge with leave to delete, and the given keys and values as overrides.
func purging(overrides ...string) *seracv1.StartRunRequest {
	request := only(purge)
	request.AllowDelete, request.Overrides = true, policy.Settings{}
	for pair := range slices.Chunk(overrides, 2) {
		request.Overrides[pair[0]] = pair[1]
	}
	return request
}

func (w *world) uuidOf(task claim) (uuid string) {
	w.scanner.set(func(s *fakeScanner) {
		uuid = cmp.Or(task.Table.Uuid, cmp.Or(s.tables[policy.NameOf(task.Table)], &fakeTable{}).uuid)
	})
	return uuid
}

func (w *world) tryPropose(task claim, files ...*workerv1.LedgerFile) error {
	_, err := w.gate.ProposeFiles(w.ctx(), &workerv1.ProposeFilesRequest{Lease: task.Lease, TableUuid: w.uuidOf(task), Files: files})
	return err
}

func (w *world) propose(task claim, locations ...string) {
	w.T().Helper()
	for batch := range slices.Chunk(locations, 1000) {
		var files []*workerv1.LedgerFile
		for _, location := range batch {
			files = append(files, &workerv1.LedgerFile{Location: location, Size: fileBytes})
		}
		w.Require().NoError(w.tryPropose(task, files...))
	}
}

func (w *world) reportPlan(task claim, report *workerv1.PlanReport, groups ...*workerv1.Group) {
	w.T().Helper()
	report.TableUuid, report.Evidence, report.Health = w.uuidOf(task), []byte("evidence"), &seracv1.Health{Score: 40}
	w.Require().NoError(w.send(task, &workerv1.Report{Outcome: workerv1.Outcome_OUTCOME_DONE, Result: &workerv1.Report_Plan{Plan: report}}, groups...))
}

// planExpiry proposes files for the next plan task, and leaves their commit on the queue.
func (w *world) planExpiry(locations ...string) {
	w.T().Helper()
	task := w.take(planTask)
	w.propose(task, locations...)
	w.reportPlan(task, &workerv1.PlanReport{NoWork: true}, &workerv1.Group{})
}

// land reports a commit that made no snapshot.
func (w *world) land(task claim, staleUnits ...int32) {
	w.T().Helper()
	report := &workerv1.CommitReport{StaleUnits: staleUnits}
	w.Require().NoError(w.send(task, &workerv1.Report{Outcome: workerv1.Outcome_OUTCOME_DONE, Result: &workerv1.Report_Commit{Commit: report}}))
}

// expireFiles leaves files waiting.
func (w *world) expireFiles(locations ...string) *seracv1.Run {
	w.T().Helper()
	id := w.startRun(only(expire))
	w.planExpiry(locations...)
	w.land(w.take(commitTask))
	return w.await(id, succeeded)
}

func (w *world) sweep(request *seracv1.StartRunRequest, locations ...string) *seracv1.Run {
	w.T().Helper()
	id, task := w.startRun(request), w.take(planTask)
	w.propose(task, locations...)
	w.reportPlan(task, &workerv1.PlanReport{Sweep: &workerv1.Sweep{Files: int64(len(locations)), Bytes: int64(len(locations)) * fileBytes}})
	return w.await(id, succeeded)
}

// trashFiles leaves files in the trash.
func (w *world) trashFiles(locations ...string) {
	w.T().Helper()
	w.sweep(only(orphans), locations...)
	id := w.startRun(purging("delete.delay", "0s"))
	w.Require().Equal(locations, w.drain(w.take(purgeTask), trashed))
	w.await(id, succeeded)
}

func (w *world) held(task claim) (locations []string) {
	w.T().Helper()
	stream, err := w.gate.ListHeldFiles(w.ctx(), &workerv1.ListHeldFilesRequest{Lease: task.Lease, TableUuid: w.uuidOf(task)})
	for err == nil {
		var batch *workerv1.ListHeldFilesResponse
		batch, err = stream.Recv()
		locations = append(locations, batch.GetLocations()...)
	}
	w.Require().ErrorIs(err, io.EOF)
	return locations
}

func (w *world) lots(task claim) []*workerv1.Lot {
	w.T().Helper()
	response, err := w.gate.ListLots(w.ctx(), &workerv1.ListLotsRequest{Lease: task.Lease, TableUuid: w.uuidOf(task)})
	w.Require().NoError(err)
	return response.Lots
}

func (w *world) onlyLot(task claim) *workerv1.Lot {
	w.T().Helper()
	lots := w.lots(task)
	w.Require().Len(lots, 1)
	return lots[0]
}

func (w *world) resolve(task claim, lot *workerv1.Lot, confirmed bool) error {
	_, err := w.gate.ResolveLot(w.ctx(), &workerv1.ResolveLotRequest{Lease: task.Lease, LotId: lot.Id, Confirmed: confirmed})
	return err
}

func (w *world) tryBatch(task claim, lot *workerv1.Lot, limit int32) (*workerv1.TakeBatchResponse, error) {
	return w.gate.TakeBatch(w.ctx(), &workerv1.TakeBatchRequest{Lease: task.Lease, LotId: lot.Id, Limit: limit})
}

func (w *world) batch(task claim, lot *workerv1.Lot, limit int32) *workerv1.TakeBatchResponse {
	w.T().Helper()
	response, err := w.tryBatch(task, lot, limit)
	w.Require().NoError(err)
	return response
}

func (w *world) tryRecord(task claim, lot *workerv1.Lot, state seracv1.LedgerState, files ...*workerv1.LedgerFile) error {
	request := &workerv1.RecordBatchRequest{Lease: task.Lease, LotId: lot.Id}
	for _, file := range files {
		outcome := &workerv1.FileOutcome{Ordinal: file.Ordinal, State: state}
		if state == trashed {
			outcome.TrashLocation = "_trash/" + file.Location
		}
		request.Outcomes = append(request.Outcomes, outcome)
	}
	_, err := w.gate.RecordBatch(w.ctx(), request)
	return err
}

func (w *world) record(task claim, lot *workerv1.Lot, state seracv1.LedgerState, files ...*workerv1.LedgerFile) {
	w.T().Helper()
	w.Require().NoError(w.tryRecord(task, lot, state, files...))
}

func (w *world) endPurge(task claim) {
	w.T().Helper()
	w.Require().NoError(w.send(task, &workerv1.Report{Outcome: workerv1.Outcome_OUTCOME_DONE, Result: &workerv1.Report_Purge{Purge: &workerv1.PurgeReport{}}}))
}

// drain gives one outcome to every file that a task is handed, ends the task, and returns their locations.
func (w *world) drain(task claim, state seracv1.LedgerState) (locations []string) {
	w.T().Helper()
	for _, lot := range w.lots(task) {
		for files := w.batch(task, lot, 300).Files; len(files) > 0; files = w.batch(task, lot, 300).Files {
			w.record(task, lot, state, files...)
			for _, file := range files {
				locations = append(locations, file.Location)
			}
		}
	}
	w.Empty(w.lots(task))
	w.endPurge(task)
	return locations
}

func (w *world) entries(request *seracv1.ListLedgerRequest) (entries []*seracv1.LedgerEntry) {
	w.T().Helper()
	for {
		page, err := w.ledger.ListLedger(w.ctx(), request)
		w.Require().NoError(err)
		entries = append(entries, page.Entries...)
		if request.PageToken = page.NextPageToken; request.PageToken == "" {
			return entries
		}
	}
}

// listed writes entries as "a waiting, b trashed*", where the star is for a file in hand.
func (w *world) listed(request *seracv1.ListLedgerRequest) string {
	w.T().Helper()
	var lines []string
	for _, entry := range w.entries(request) {
		line := entry.Location + " " + strings.ToLower(strings.TrimPrefix(entry.State.String(), "LEDGER_STATE_"))
		if entry.InHand {
			line += "*"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, ", ")
}

func (w *world) requireLedger(want string) {
	w.T().Helper()
	w.Require().Equal(want, w.listed(&seracv1.ListLedgerRequest{PageSize: 2}))
}

func (w *world) flip(name seracv1.SwitchName, catalog string, on bool) {
	w.T().Helper()
	_, err := w.admin.SetSwitch(w.ctx(), &seracv1.SetSwitchRequest{Name: name, Catalog: catalog, On: on})
	w.Require().NoError(err)
}
