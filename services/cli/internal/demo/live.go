package demo

import (
	"context"
	"crypto/rand"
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
prices: {cpu-hour: 0.05, storage-tib-month: 23}
policies:
  - match: demo
    mode: auto
    compact: {settle-time: 3s}
    run: {commits-per-hour: 600}
    expire: {older-than: 2m, keep-readers: 0s}
    delete: {delay: 1m}
    owner: data-platform
  - match: demo.finance
    mode: approve
    owner: finance-data
    expire: {older-than: 7d}
  - match: demo.finance.refunds
    expire: {older-than: 1s, retain-last: 3}
  - match: demo.logistics
    mode: recommend
  - match: demo.sensors
    mode: recommend
  - match: demo.web.sessions
    delete: {delay: 0s}
`

// Pass is a token that has one role over the whole lake.
type Pass struct{ Role, Token string }

// NewPasses makes a token for each role that a person may have.
func NewPasses() (passes []Pass) {
	for _, role := range []string{"viewer", "operator", "admin"} {
		passes = append(passes, Pass{Role: role, Token: rand.Text() + rand.Text()[:6]})
	}
	return passes
}

// Automate puts the lake in auto mode, from the next time that its configuration is read.
// With passes, every caller must show one.
func (l *Lake) Automate(passes []Pass) error {
	config := l.config() + unattended
	if len(passes) > 0 {
		config += "auth:\n  tokens:\n"
	}
	for _, pass := range passes {
		config += fmt.Sprintf("    - {name: %s, token: %q, roles: %[1]s}\n", pass.Role, pass.Token)
	}
	return os.WriteFile(l.ConfigFile, []byte(config), 0o600)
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
