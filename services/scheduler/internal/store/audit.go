package store

import (
	"cmp"
	"database/sql"
	"iter"
	"math"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

// AddAudit appends to the audit trail, and gives the entry an id. The caller sets its time.
func (tx Tx) AddAudit(entry *seracv1.AuditEntry) error {
	entry.Id = NewID()
	return tx.exec(`INSERT INTO audit (id, action_time, actor, action, subject, run_id, detail, outcome) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
		entry.Id, entry.ActionTime.AsTime().UnixMicro(), storable(entry.Actor, maxNameBytes), entry.Action, storable(entry.Subject, maxNameBytes),
		storable(entry.RunId, maxNameBytes), storable(entry.Detail, maxTextBytes), entry.Outcome)
}

// AuditFilter selects entries by each field that is set. End is exclusive.
type AuditFilter struct {
	Actor, RunID string
	Start, End   *timestamppb.Timestamp
	NewestFirst  bool
}

// Audit yields the entries that follow a place in the filter's order. Place 0 is before the first in either.
func (r Reader) Audit(filter AuditFilter, after int64) iter.Seq2[*seracv1.AuditEntry, error] {
	const pageSize = 512
	start, end := int64(math.MinInt64), int64(math.MaxInt64)
	if filter.Start != nil {
		start = filter.Start.AsTime().UnixMicro()
	}
	if filter.End != nil {
		end = filter.End.AsTime().UnixMicro()
	}
	onward := `place > $1 ORDER BY place`
	if filter.NewestFirst {
		onward, after = `place < $1 ORDER BY place DESC`, cmp.Or(after, math.MaxInt64)
	}
	scan := func(rows *sql.Rows) (*seracv1.AuditEntry, error) {
		entry := &seracv1.AuditEntry{}
		var micros int64
		err := rows.Scan(&after, &entry.Id, &micros, &entry.Actor, &entry.Action, &entry.Subject, &entry.RunId, &entry.Detail, &entry.Outcome)
		entry.ActionTime = timestamppb.New(time.UnixMicro(micros))
		return entry, err
	}
	return func(yield func(*seracv1.AuditEntry, error) bool) {
		for {
			page, err := all(r, scan, `SELECT place, id, action_time, actor, action, subject, run_id, detail, outcome FROM audit
				WHERE action_time >= $2 AND action_time < $3 AND $4 IN ('', actor) AND $5 IN ('', run_id) AND `+onward+` LIMIT $6`,
				after, start, end, storable(filter.Actor, maxNameBytes), storable(filter.RunID, maxNameBytes), pageSize)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, entry := range page {
				if !yield(entry, nil) {
					return
				}
			}
			if len(page) < pageSize {
				return
			}
		}
	}
}
