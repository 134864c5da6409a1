// Package gate is one task's line to the scheduler's ledger.
package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
)

const (
	// MaxBatch is the most files in one call.
	MaxBatch      = 1000
	recordTimeout = time.Minute
)

// Gate speaks for one lease on one table.
type Gate struct {
	Client    workerv1.GateServiceClient
	Lease     *workerv1.Lease
	TableUUID string
}

// Held is a set of files that are on the ledger or were restored.
type Held map[uint64]struct{}

// Has reports whether the set holds a location, in any spelling.
func (h Held) Has(location string) bool {
	_, isHeld := h[reach.Parse(location).Hash()]
	return isHeld
}

// Held returns the files that a plan leaves out.
func (g Gate) Held(ctx context.Context) (Held, error) {
	held := Held{}
	stream, err := g.Client.ListHeldFiles(ctx, &workerv1.ListHeldFilesRequest{Lease: g.Lease, TableUuid: g.TableUUID})
	for err == nil {
		var page *workerv1.ListHeldFilesResponse
		page, err = stream.Recv()
		for _, location := range page.GetLocations() {
			held[reach.Parse(location).Hash()] = struct{}{}
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("read the ledger: %w", err)
	}
	return held, nil
}

// Lots lists the table's unconfirmed lots, and those with files for this task.
func (g Gate) Lots(ctx context.Context) ([]*workerv1.Lot, error) {
	response, err := g.Client.ListLots(ctx, &workerv1.ListLotsRequest{Lease: g.Lease, TableUuid: g.TableUUID})
	return response.GetLots(), err
}

// Resolve releases an unconfirmed lot, or withdraws it.
func (g Gate) Resolve(ctx context.Context, lot *workerv1.Lot, confirmed bool) error {
	_, err := g.Client.ResolveLot(ctx, &workerv1.ResolveLotRequest{Lease: g.Lease, LotId: lot.GetId(), Confirmed: confirmed})
	return err
}

// Leave is the scheduler's permission for some files, until a deadline.
type Leave struct {
	Files    []*workerv1.LedgerFile
	Deadline time.Time
	// Refusal is why there is none, if so.
	Refusal *seracv1.Problem
}

// Take asks leave for a lot's next files. With a limit of 0 it renews the leave for those in hand.
func (g Gate) Take(ctx context.Context, lot *workerv1.Lot, limit int) (Leave, error) {
	asked := time.Now()
	response, err := g.Client.TakeBatch(ctx, &workerv1.TakeBatchRequest{Lease: g.Lease, LotId: lot.GetId(), Limit: int32(limit)})
	return Leave{Files: response.GetFiles(), Deadline: asked.Add(response.GetValidity().AsDuration()), Refusal: response.GetRefusal()}, err
}

// Record tells what became of a batch, even when the task is being stopped.
func (g Gate) Record(ctx context.Context, lot *workerv1.Lot, outcomes []*workerv1.FileOutcome) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	_, err := g.Client.RecordBatch(ctx, &workerv1.RecordBatchRequest{Lease: g.Lease, LotId: lot.GetId(), Outcomes: outcomes})
	return err
}

// Proposal streams a plan's files to the ledger. It is for one goroutine at a time.
type Proposal struct {
	gate    Gate
	ctx     context.Context
	pending []*workerv1.LedgerFile
	// size is that of the pending files' message.
	size int
	err  error
	// Files and Bytes count all that are to be freed.
	Files, Bytes int64
}

// Propose starts a plan's lot.
func (g Gate) Propose(ctx context.Context) *Proposal { return &Proposal{gate: g, ctx: ctx} }

// Add proposes a file. Close returns any error.
func (p *Proposal) Add(file *workerv1.LedgerFile) {
	const maxMessageSize = 2 << 20
	if file.GetTrashLocation() == "" {
		p.Files, p.Bytes = p.Files+1, p.Bytes+file.GetSize()
	}
	if p.pending, p.size = append(p.pending, file), p.size+proto.Size(file); len(p.pending) == MaxBatch || p.size > maxMessageSize {
		p.send()
	}
}

func (p *Proposal) send() {
	if p.err == nil && len(p.pending) > 0 {
		_, p.err = p.gate.Client.ProposeFiles(p.ctx, &workerv1.ProposeFilesRequest{Lease: p.gate.Lease, TableUuid: p.gate.TableUUID, Files: p.pending})
	}
	p.pending, p.size = nil, 0
}

// Close returns once every file is on the ledger.
func (p *Proposal) Close() error {
	if p.send(); p.err != nil {
		return fmt.Errorf("put files on the ledger: %w", p.err)
	}
	return nil
}
