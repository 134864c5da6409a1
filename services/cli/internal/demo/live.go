package demo

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"
)

// BurstInterval is how often the stream wakes. In between, Serac has time to cure what it left.
const BurstInterval = 30 * time.Second

// unattended is in seconds and minutes what a real lake has in hours and days, so that there is something to watch.
const unattended = `scan: {interval: 2s}
switches: {delete: true}
policies:
  - match: demo
    mode: auto
    compact: {settle-time: 3s}
    run: {commits-per-hour: 600}
    expire: {older-than: 2m, keep-readers: 0s}
    delete: {delay: 1m}
`

// Automate puts the lake in auto mode, from the next time that its configuration is read.
func (l *Lake) Automate() error {
	return os.WriteFile(l.ConfigFile, []byte(l.config()+unattended), 0o600)
}

// Stream plays a job that makes a burst of tiny commits to the streaming table now and then, until ctx ends.
func (l *Lake) Stream(ctx context.Context) error {
	err := l.withCatalog(func(tables catalog.Catalog) error {
		stream := clicks()
		w := &writer{columns: stream.columns, rows: clickCommits * clicksPerCommit}
		for bursts := time.Tick(BurstInterval); ; {
			if err := w.burst(ctx, tables, stream.identifier()); err != nil {
				return fmt.Errorf("write to %s: %w", StreamingTable, err)
			}
			select {
			case <-ctx.Done():
				return nil
			case <-bursts:
			}
		}
	})
	if ctx.Err() != nil {
		return nil //nolint:nilerr // Whatever was broken off was meant to be.
	}
	return err
}

func (w *writer) burst(ctx context.Context, tables catalog.Catalog, name table.Identifier) (err error) {
	const commits, rowsPerCommit = 25, 20
	var base string
	var failure error
	for range commits {
		if w.table, err = tables.LoadTable(ctx, name); err != nil {
			return err
		}
		// A commit that lost to Serac's only makes the burst shorter. iceberg-go's error does not say that it did.
		if failure != nil && w.table.MetadataLocation() == base {
			return failure
		}
		base = w.table.MetadataLocation()
		failure = w.appendCommits(ctx, 1, 1, rowsPerCommit)
	}
	return nil
}
