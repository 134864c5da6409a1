package store

import (
	"database/sql"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const (
	// runRetention keeps a whole year to compare with.
	runRetention = 400 * policy.Day
	// awaitingApproval is the state in which a run has not ended, yet holds no table.
	awaitingApproval = seracv1.RunState_RUN_STATE_AWAITING_APPROVAL
)

// Run is a run without its details.
type Run struct {
	View      *seracv1.Run
	Catalog   string
	TableUUID string
	// OneShot says that a host that lasts for one command started the run, or approved it.
	OneShot bool
	// Departed says that the table has left its catalog, so the run holds its UUID and leaves the name to others.
	Departed bool
	// Unasked says that the run is a purge that the scheduler started by itself.
	Unasked bool
	// Key, unless empty, belongs to this run alone. It is not read back.
	Key string
	// StalledPool is the run's pool, while no executor takes its tasks. It is not read back either.
	StalledPool string
	// Trace is the W3C traceparent of the call that started it.
	Trace string
	// Position is where the run has got to. It is opaque to the store.
	Position []byte
	// Due, unless zero, is when the run wants attention although nothing has happened.
	Due time.Time
	// PruneTime, unless zero, is when the run's tasks are forgotten, and a dry run altogether.
	PruneTime time.Time
	// BytesInHand is how far the leased tasks have got. Only Reader.Run sets it.
	BytesInHand int64
}

// Ended reports whether the run will change no more.
func (r *Run) Ended() bool { return r.View.EndTime != nil }

// Awaiting reports whether the run waits for approval.
func (r *Run) Awaiting() bool { return r.View.State == awaitingApproval }

// Lock returns what a real run holds while it lasts.
func (r *Run) Lock() string {
	if r.Departed {
		return r.TableUUID
	}
	return r.View.Table
}

const runColumns = `view, table_name, catalog, table_uuid, one_shot, departed, unasked, trace, position, due_time, prune_time`

func scanRun(rows *sql.Rows) (*Run, error) {
	run := &Run{View: &seracv1.Run{}}
	var view []byte
	var name string
	var due, prune sql.NullInt64
	err := rows.Scan(&view, &name, &run.Catalog, &run.TableUUID, &run.OneShot, &run.Departed, &run.Unasked,
		&run.Trace, &run.Position, &due, &prune, &run.BytesInHand)
	if err == nil {
		err = proto.Unmarshal(view, run.View)
	}
	run.View.Table, run.Due, run.PruneTime = name, timeOf(due), timeOf(prune)
	return run, err
}

// Run looks a run up.
func (r Reader) Run(id string) (*Run, error) {
	return first(r, scanRun, `SELECT `+runColumns+`,
		(SELECT CAST(COALESCE(SUM(bytes_done), 0) AS BIGINT) FROM tasks WHERE run_id = $1 AND state = 'leased')
		FROM runs WHERE id = $1`, id)
}

// RunKey is a place in the list of runs.
type RunKey struct {
	CreateTime time.Time
	ID         string
}

// RunFilter narrows the list of runs. Each part that is set must hold.
type RunFilter struct {
	Match   policy.Match
	States  []seracv1.RunState
	Trigger seracv1.Trigger
	Since   time.Time
}

func (f RunFilter) selects(run *seracv1.Run) bool {
	return f.Match.Selects(run.Table) && (len(f.States) == 0 || slices.Contains(f.States, run.State)) && (f.Trigger == 0 || f.Trigger == run.Trigger)
}

// conditions spare reading most of the runs that selects would turn down.
func (f RunFilter) conditions() (text string) {
	if len(f.States) > 0 {
		text = ` AND state IN (0`
		for _, state := range slices.Compact(slices.Sorted(slices.Values(f.States))) {
			text += fmt.Sprintf(`, %d`, state)
		}
		text += `)`
	}
	if f.Trigger != 0 {
		text += fmt.Sprintf(` AND trigger_kind = %d`, f.Trigger)
	}
	return text + fmt.Sprintf(` AND create_time >= %d`, f.Since.UnixMicro())
}

// Runs returns up to limit of the real runs that match and are older than the key, the newest first.
// A match leaves out the runs of an earlier table of the same name.
func (r Reader) Runs(filter RunFilter, before RunKey, limit int) ([]*Run, error) {
	query := `SELECT ` + runColumns + `, 0 FROM runs r WHERE NOT dry_run AND (create_time, id) < ($1, $2)` + filter.conditions()
	var names []any
	if match := filter.Match; match != (policy.Match{}) {
		query += ` AND table_name >= $4 AND table_name < $5 AND NOT EXISTS (SELECT 1 FROM tables t
			WHERE t.name = r.table_name AND t.uuid <> '' AND r.table_uuid NOT IN ('', t.uuid))`
		names = []any{match.Prefix(), prefixEnd(match.Prefix())}
	}
	var runs []*Run
	for {
		args := append([]any{instant(before.CreateTime), before.ID, limit}, names...)
		page, err := all(r, scanRun, query+` ORDER BY create_time DESC, id DESC LIMIT $3`, args...)
		if err != nil {
			return nil, err
		}
		for _, run := range page {
			if filter.selects(run.View) && len(runs) < limit {
				runs = append(runs, run)
			}
			before = RunKey{CreateTime: run.View.CreateTime.AsTime(), ID: run.View.Id}
		}
		if len(page) < limit || len(runs) == limit {
			return runs, nil
		}
	}
}

// RunHolding returns the real run that is under way with a Lock.
func (r Reader) RunHolding(lock string) (*Run, error) {
	return first(r, scanRun, `SELECT `+runColumns+`, 0 FROM runs WHERE locked_table = $1`, lock)
}

// RunAwaiting returns the run that awaits approval to take a Lock.
func (r Reader) RunAwaiting(lock string) (*Run, error) {
	return first(r, scanRun, `SELECT `+runColumns+`, 0 FROM runs WHERE awaited_table = $1`, lock)
}

// RunByKey returns the run that was added with a Key.
func (r Reader) RunByKey(key string) (*Run, error) {
	return first(r, scanRun, `SELECT `+runColumns+`, 0 FROM runs WHERE idempotency_key = $1`, key)
}

// BusyTables returns, by the table's name, the state of each real run that is under way or awaits approval.
// Of a table that has both, it gives the one under way.
func (r Reader) BusyTables() (map[string]seracv1.RunState, error) {
	busy := map[string]seracv1.RunState{}
	_, err := all(r, func(rows *sql.Rows) (name string, err error) {
		var state seracv1.RunState
		err = rows.Scan(&name, &state)
		if _, isKnown := busy[name]; !isKnown || state != awaitingApproval {
			busy[name] = state
		}
		return name, err
	}, `SELECT table_name, state FROM runs WHERE end_time IS NULL AND NOT dry_run AND NOT departed`)
	return busy, err
}

// ActiveRuns returns the ids of the runs that are under way, of one-shot hosts or of the others.
func (r Reader) ActiveRuns(oneShot bool) ([]string, error) {
	return all(r, sqldb.Column[string], `SELECT id FROM runs WHERE end_time IS NULL AND awaited_table IS NULL AND one_shot = $1`, oneShot)
}

// CountUnasked counts the unasked runs that have not ended.
func (r Reader) CountUnasked() (int, error) {
	return first(r, sqldb.Column[int], `SELECT COUNT(*) FROM runs WHERE end_time IS NULL AND unasked`)
}

// DueRuns returns the ids of the runs that want attention, of one-shot hosts or of the others.
// One that awaits approval belongs to no host.
func (r Reader) DueRuns(now time.Time, oneShot bool) ([]string, error) {
	return all(r, sqldb.Column[string], `SELECT id FROM runs WHERE due_time <= $1 AND (one_shot = $2 OR awaited_table IS NOT NULL)`,
		instant(now), oneShot)
}

// AddRun records a run and locks it, unless it is a real run on a table that has one, or its key is taken.
func (tx Tx) AddRun(run *Run) (added bool, err error) {
	view, err := proto.Marshal(run.View)
	if err != nil {
		return false, err
	}
	id, err := first(tx.Reader, sqldb.Column[string], `INSERT INTO runs
		(id, table_name, catalog, table_uuid, locked_table, dry_run, one_shot, trace, view, position, create_time, departed, unasked,
		trigger_kind, idempotency_key)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15) ON CONFLICT DO NOTHING RETURNING id`,
		run.View.Id, run.View.Table, run.Catalog, run.TableUUID, lockedTable(run), run.View.DryRun, run.OneShot, run.Trace,
		view, run.Position, instant(run.View.CreateTime.AsTime()), run.Departed, run.Unasked,
		int64(run.View.Trigger), sql.NullString{String: run.Key, Valid: run.Key != ""})
	return id != "", err
}

func lockedTable(run *Run) sql.NullString {
	return sql.NullString{String: run.Lock(), Valid: !run.View.DryRun && !run.Ended() && !run.Awaiting()}
}

// LockRun looks a run up, and holds it with its tasks and its plan until the transaction ends.
func (tx Tx) LockRun(id string) (*Run, error) {
	return first(tx.Reader, scanRun, `UPDATE runs SET trace = trace WHERE id = $1 RETURNING `+runColumns+`, 0`, id)
}

// SaveRun writes back a locked run. One that has ended or awaits approval lets go of its table.
func (tx Tx) SaveRun(run *Run) error {
	view, err := proto.Marshal(run.View)
	if err != nil {
		return err
	}
	var ended time.Time
	if run.Ended() {
		ended = run.View.EndTime.AsTime()
	}
	return tx.exec(`UPDATE runs SET view = $2, position = $3, table_uuid = $4, locked_table = $5, due_time = $6,
		end_time = $7, prune_time = $8, state = $9, awaited_table = $10, one_shot = $11, stalled_pool = $12 WHERE id = $1`,
		run.View.Id, view, run.Position, run.TableUUID, lockedTable(run), instant(run.Due), instant(ended), instant(run.PruneTime),
		int64(run.View.State), sql.NullString{String: run.Lock(), Valid: run.Awaiting()}, run.OneShot, run.StalledPool)
}

// AddDetail appends to a run's details.
func (tx Tx) AddDetail(runID string, detail *seracv1.RunStep) error {
	body, err := proto.Marshal(detail)
	if err != nil {
		return err
	}
	return tx.exec(`INSERT INTO run_details (run_id, ordinal, body)
		VALUES ($1, (SELECT COALESCE(MAX(ordinal), 0) + 1 FROM run_details WHERE run_id = $1), $2)`, runID, body)
}

// Details returns a run's details in the order of their adding.
func (r Reader) Details(runID string) ([]*seracv1.RunStep, error) {
	return all(r, scanMessage[seracv1.RunStep], `SELECT body FROM run_details WHERE run_id = $1 ORDER BY ordinal`, runID)
}

// Prune forgets what has reached its prune time, old commits, and some of the old runs whose files have all been dealt with.
func (tx Tx) Prune(now time.Time) error {
	for _, statement := range []string{
		`UPDATE lots SET state = 'discarded' WHERE run_id IN (SELECT id FROM runs WHERE prune_time <= $1 AND dry_run)`,
		`DELETE FROM runs WHERE prune_time <= $1 AND dry_run`,
		`DELETE FROM tasks WHERE run_id IN (SELECT id FROM runs WHERE prune_time <= $1)`,
		`UPDATE runs SET prune_time = NULL WHERE prune_time <= $1`,
	} {
		if err := tx.exec(statement, instant(now)); err != nil {
			return err
		}
	}
	if err := tx.exec(`DELETE FROM commits WHERE commit_time <= $1`, instant(now.Add(-commitRetention))); err != nil {
		return err
	}
	return tx.exec(`DELETE FROM runs WHERE id IN (SELECT id FROM runs r WHERE create_time <= $1 AND end_time <= $1
		AND NOT EXISTS (SELECT 1 FROM lots WHERE run_id = r.id AND lots.state IN ('open', 'unconfirmed')) LIMIT 1000)`,
		instant(now.Add(-runRetention)))
}
