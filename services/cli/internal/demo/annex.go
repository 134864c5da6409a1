package demo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
)

// The served demo's tables that wait for a person.
const (
	// GuardedTable is Critical, and in approve mode.
	GuardedTable = Catalog + ".finance.invoices"
	// UnsortedTable has a workload, and no layout yet.
	UnsortedTable = Catalog + ".logistics.shipments"
)

const couriers = 3000

// Extend adds the tables that the tour has not cured, so that the console has something to show and to decide.
func (l *Lake) Extend(ctx context.Context) error {
	annex := []recipe{invoices(), refunds(), shipments(), readings(), sessions(), settled("logistics", "depots"), settled("finance", "accounts")}
	if err := errors.Join(l.writeTables(ctx, annex), l.writeShipmentLog()); err != nil {
		return fmt.Errorf("extend the demo's lake: %w", err)
	}
	return nil
}

func invoices() recipe {
	return recipe{
		namespace: "finance", name: "invoices",
		columns: []column{
			id(), timestamp("issued_at", time.Minute), below("cents", 900000), oneOf("currency", "chf", "eur", "gbp", "jpy", "sek", "usd"),
		},
		partitionBy: "currency",
		history:     func(ctx context.Context, w *writer) error { return w.appendCommits(ctx, 24, 1, 600) },
	}
}

// refunds has snapshots that its policy lets go at once, so that its plan has files to free.
func refunds() recipe {
	return recipe{
		namespace: "finance", name: "refunds",
		columns: []column{id(), timestamp("refunded_at", time.Hour), below("cents", 50000)},
		history: func(ctx context.Context, w *writer) error { return w.appendCommits(ctx, 16, 1, 200) },
	}
}

func shipments() recipe {
	return recipe{
		namespace: "logistics", name: "shipments",
		columns: []column{
			id(), timestamp("sent_at", time.Minute), below("courier_id", couriers), below("grams", 30000), oneOf("service", "economy", "express", "freight"),
		},
		fileSize: 32 << 10,
		history:  func(ctx context.Context, w *writer) error { return w.appendCommits(ctx, 2, 20, 3000) },
	}
}

// readings has a partition for each day, and a writer that flushes more often on some days than on others.
func readings() recipe {
	const days, rowsPerDay = 42, 360
	start := time.Now().AddDate(0, 0, -days)
	day := column{"day", iceberg.PrimitiveTypes.Date, func(row int) any { return start.AddDate(0, 0, row/rowsPerDay).Format(time.DateOnly) }}
	return recipe{
		namespace: "sensors", name: "readings",
		columns:     []column{id(), day, below("sensor_id", 400), below("millivolts", 5000)},
		partitionBy: "day",
		history: func(ctx context.Context, w *writer) error {
			flushes := []int{1, 1, 2, 1, 3, 1, 1, 2, 5, 6, 3, 1, 1, 2, 9, 12, 6, 2, 1, 1, 4}
			for _, perDay := range flushes {
				if err := w.appendCommits(ctx, 1, 2*perDay, rowsPerDay/perDay); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

// sessions has the litter of a job that failed, which its first run moves to the trash.
func sessions() recipe {
	return recipe{
		namespace: "web", name: "sessions",
		columns: []column{id(), timestamp("began_at", time.Second), below("user_id", 5000)},
		history: func(ctx context.Context, w *writer) error {
			if err := w.appendCommits(ctx, 2, 10, 500); err != nil {
				return err
			}
			return w.abandonFiles(ctx, 4, 2000)
		},
	}
}

func settled(namespace, name string) recipe {
	table := customers()
	table.namespace, table.name = namespace, name
	table.history = func(ctx context.Context, w *writer) error { return w.appendCommits(ctx, 1, 1, 2000) }
	return table
}

// abandonFiles writes files that no commit names, a fortnight ago.
func (w *writer) abandonFiles(ctx context.Context, files, rowsPerFile int) error {
	then := time.Now().AddDate(0, 0, -14)
	for range files {
		written, err := w.writeFiles(ctx, w.rows, rowsPerFile)
		if err != nil {
			return err
		}
		if err := os.Chtimes(strings.TrimPrefix(written[0].FilePath(), "file://"), then, then); err != nil {
			return err
		}
	}
	return nil
}

// ShipmentLog is a file of the SQL that has been sent to UnsortedTable.
func (l *Lake) ShipmentLog() string { return filepath.Join(l.Dir, "shipments.sql") }

func (l *Lake) writeShipmentLog() error {
	var log strings.Builder
	for i := range loggedQueries {
		switch courier, grams := rand.IntN(couriers), rand.IntN(29000); i % 10 {
		case 0, 1:
			fmt.Fprintf(&log, "SELECT service, count(*) FROM logistics.shipments WHERE grams BETWEEN %d AND %d GROUP BY service;\n", grams, grams+500)
		case 2, 3:
			fmt.Fprintf(&log, "SELECT * FROM logistics.shipments WHERE courier_id = %d AND service = 'express';\n", courier)
		case 4:
			fmt.Fprintf(&log, "SELECT d.plan FROM logistics.shipments s JOIN logistics.depots d ON s.id = d.id WHERE s.courier_id = %d;\n", courier)
		default:
			fmt.Fprintf(&log, "SELECT sum(grams) FROM logistics.shipments WHERE courier_id = %d;\n", courier)
		}
	}
	return os.WriteFile(l.ShipmentLog(), []byte(log.String()), 0o600)
}
