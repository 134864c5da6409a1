package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb"
	"github.com/serac-lakehouse/serac/services/telemetry/internal/workload"
)

type tableDay struct {
	table string
	day   int64
}

func (a tableDay) compare(b tableDay) int {
	return cmp.Or(cmp.Compare(a.table, b.table), cmp.Compare(a.day, b.day))
}

// Record counts the checked scans that it has not seen before, all of them or none, and says how many those were.
// It writes rows in sorted order, so that replicas cannot deadlock.
func (s *Store) Record(ctx context.Context, scans []*seracv1.Scan, now time.Time) (counted int, err error) {
	if len(scans) == 0 {
		return 0, nil
	}
	err = s.db.Tx(ctx, func(tx *sql.Tx) error {
		unseen, err := markSeen(ctx, tx, scans, now)
		if err != nil {
			return err
		}
		tallies := tallyByDay(unseen, now)
		for _, key := range slices.SortedFunc(maps.Keys(tallies), tableDay.compare) {
			if err := addToDay(ctx, tx, key, tallies[key]); err != nil {
				return err
			}
		}
		counted = len(unseen)
		return nil
	})
	return counted, err
}

// markSeen returns the scans that nobody had marked.
func markSeen(ctx context.Context, tx *sql.Tx, scans []*seracv1.Scan, now time.Time) ([]*seracv1.Scan, error) {
	byDigest := map[string]*seracv1.Scan{}
	for _, scan := range slices.Backward(scans) { // Of two alike, the first counts.
		byDigest[digestOf(scan)] = scan
	}
	var rows []string
	args := []any{now.UnixMicro()}
	for _, digest := range slices.Sorted(maps.Keys(byDigest)) {
		args = append(args, digest)
		rows = append(rows, fmt.Sprintf("($%d, $1)", len(args)))
	}
	return sqldb.Collect(ctx, tx, func(row *sql.Rows) (*seracv1.Scan, error) {
		digest, err := sqldb.Column[string](row)
		return byDigest[digest], err
	}, `INSERT INTO telemetry_scans (digest, arrival_time) VALUES `+strings.Join(rows, ",")+` ON CONFLICT DO NOTHING RETURNING digest`, args...)
}

func digestOf(scan *seracv1.Scan) string {
	sum := sha256.Sum256([]byte(scan.GetTable() + "\x00" + workload.Engine(scan) + "\x00" + scan.GetQueryId()))
	return hex.EncodeToString(sum[:16])
}

func tallyByDay(scans []*seracv1.Scan, now time.Time) map[tableDay]*workload.Tally {
	tallies := map[tableDay]*workload.Tally{}
	for _, scan := range scans {
		key := tableDay{table: scan.GetTable(), day: dayOf(workload.StartTime(scan, now))}
		if tallies[key] == nil {
			tallies[key] = workload.NewTally(key.table)
		}
		tallies[key].AddScan(scan)
	}
	return tallies
}

func addToDay(ctx context.Context, tx *sql.Tx, key tableDay, tally *workload.Tally) error {
	// The update changes nothing, but locks the row and returns it.
	var stored []byte
	err := tx.QueryRowContext(ctx, `
		INSERT INTO telemetry_workloads (table_name, day) VALUES ($1, $2)
		ON CONFLICT (table_name, day) DO UPDATE SET day = excluded.day RETURNING summary`, key.table, key.day).Scan(&stored)
	if err != nil {
		return err
	}
	if err := addStored(tally, stored); err != nil {
		return err
	}
	if stored, err = proto.Marshal(tally.Summary()); err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `UPDATE telemetry_workloads SET summary = $3 WHERE table_name = $1 AND day = $2`, key.table, key.day, stored)
	return err
}
