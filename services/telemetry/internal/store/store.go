// Package store keeps each table's workload in SQL. Its tables are its own, so it can share the scheduler's database,
// and any number of replicas can write to them at once.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb"
	"github.com/serac-lakehouse/serac/services/telemetry/internal/workload"
)

//go:embed migrations
var migrations embed.FS

// Store is the telemetry service's database.
type Store struct {
	db *sqldb.DB
}

// Open connects to a database and brings its tables up to date.
func Open(ctx context.Context, url string) (*Store, error) {
	db, err := sqldb.Open(ctx, url)
	if err != nil {
		return nil, err
	}
	if err := db.Migrate(ctx, "telemetry", migrations); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &Store{db: db}, nil
}

// Close ends the store's connections.
func (s *Store) Close() error { return s.db.Close() }

// Workload sums up the days that the window touches.
func (s *Store) Workload(ctx context.Context, table string, now time.Time) (*seracv1.Workload, error) {
	days, err := sqldb.Collect(ctx, s.db, sqldb.Column[[]byte],
		`SELECT summary FROM telemetry_workloads WHERE table_name = $1 AND day >= $2`, table, firstDay(now))
	if err != nil {
		return nil, err
	}
	tally := workload.NewTally(table)
	for _, day := range days {
		if err := addStored(tally, day); err != nil {
			return nil, err
		}
	}
	return tally.Summary(), nil
}

// Prune drops the days that have left the window, and forgets all but the scans that arrived last.
func (s *Store) Prune(ctx context.Context, now time.Time, keepScans int) error {
	return s.db.Tx(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM telemetry_workloads WHERE day < $1`, firstDay(now)); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `
			DELETE FROM telemetry_scans
			WHERE arrival_time < (SELECT arrival_time FROM telemetry_scans ORDER BY arrival_time DESC LIMIT 1 OFFSET $1)`,
			keepScans-1)
		return err
	})
}

func addStored(tally *workload.Tally, stored []byte) error {
	var summary seracv1.Workload
	if err := proto.Unmarshal(stored, &summary); err != nil {
		return err
	}
	tally.AddSummary(&summary)
	return nil
}

func dayOf(t time.Time) int64 { return t.Unix() / (24 * 60 * 60) }

func firstDay(now time.Time) int64 { return dayOf(now.Add(-workload.Window)) }
