package directory

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/apache/iceberg-go"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"
	"google.golang.org/grpc"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const (
	cachedTables = 4096
	callTimeout  = 30 * time.Second
	// An outage is remembered for this long, and for outageRest times as long as it took to find.
	outageLife = 250 * time.Millisecond
	outageRest = 4
)

// Directory is safe for concurrent use. When the scheduler or the scanner is away, its errors are fault.Transient.
type Directory struct {
	scheduler workerv1.DirectoryServiceClient
	scanner   workerv1.ScannerServiceClient
	described *lru.Cache[string, description]
	flights   singleflight.Group
	listings  listings
	catalogs  atomic.Pointer[[]string]
}

// description is an answer about a table, be it an error.
type description struct {
	table          Table
	err            error
	asked, arrived time.Time
}

func (d description) holds(since time.Time) bool {
	if fault.Is(d.err, fault.Transient) {
		return time.Since(d.arrived) < outageLife+outageRest*d.arrived.Sub(d.asked)
	}
	return !d.asked.Before(since)
}

// New asks nothing until it is used. The scheduler of a one-shot host has not been watching the catalogs.
func New(scheduler, scanner grpc.ClientConnInterface, oneShot bool) *Directory {
	described, _ := lru.New[string, description](cachedTables) // It fails only for a size below 1.
	client := workerv1.NewDirectoryServiceClient(scheduler)
	return &Directory{
		scheduler: client, scanner: workerv1.NewScannerServiceClient(scanner), described: described,
		listings: listings{scheduler: client, unwatched: oneShot},
	}
}

// Table returns the table that has a name, as it is now.
func (d *Directory) Table(ctx context.Context, name string) (Table, error) {
	answer := d.describe(ctx, name, true)
	return answer.table, answer.err
}

// Listed is Table for a name that the scheduler knows already. Any answer from the given time on will do.
func (d *Directory) Listed(ctx context.Context, name string, since time.Time) (Table, error) {
	if cached, found := d.described.Get(name); found && cached.holds(since) {
		return cached.table, cached.err
	}
	// The call is shared, so it must outlast any one caller.
	flight := d.flights.DoChan(name, func() (any, error) { return d.describe(context.WithoutCancel(ctx), name, false), nil })
	select {
	case result := <-flight:
		answer := result.Val.(description)
		return answer.table, answer.err
	case <-ctx.Done():
		return Table{}, fault.New(fault.Transient, "describe %s: %w", name, ctx.Err())
	}
}

// Identity is what the scheduler last saw under a name. It costs no call to a catalog.
func (d *Directory) Identity(ctx context.Context, name string) (*seracv1.TableIdentity, error) {
	found, err := d.scheduler.LookUpTable(ctx, &workerv1.LookUpTableRequest{Name: name})
	return found.GetTable(), fromScheduler(err)
}

// HintCommit has the scheduler look at a table soon.
func (d *Directory) HintCommit(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := d.scheduler.HintCommit(ctx, &workerv1.HintCommitRequest{Table: name})
	return err
}

func (d *Directory) describe(ctx context.Context, name string, discover bool) description {
	answer := description{asked: time.Now()}
	answer.table, answer.err = d.fetch(ctx, name, discover)
	if answer.arrived = time.Now(); ctx.Err() == nil {
		d.described.Add(name, answer)
	}
	return answer
}

func (d *Directory) fetch(ctx context.Context, name string, discover bool) (Table, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	found, err := d.scheduler.LookUpTable(ctx, &workerv1.LookUpTableRequest{Name: name, Discover: discover})
	if err != nil {
		return Table{}, fromScheduler(err)
	}
	described, err := d.scanner.DescribeTable(ctx, &workerv1.DescribeTableRequest{Table: found.GetTable(), Policy: found.GetPolicy()})
	if err != nil {
		return Table{}, fmt.Errorf("describe %s: %w", name, err)
	}
	table := Table{Name: policy.NameOf(found.GetTable()), Identity: found.GetTable(), Schema: &iceberg.Schema{}, Settings: found.GetPolicy()}
	table.Identity.Uuid = described.GetUuid()
	if err := json.Unmarshal(described.GetSchema(), table.Schema); err != nil {
		return Table{}, fmt.Errorf("read the schema of %s: %w", name, err)
	}
	if table.Policy, err = policy.Parse(described.GetPolicy()); err != nil {
		return Table{}, fmt.Errorf("read the policy of %s: %w", name, err)
	}
	return table, nil
}

// fromScheduler takes for an outage whatever is not about the question, so that queries wait and are not dropped.
func fromScheduler(err error) error {
	if err == nil || fault.Is(err, fault.NotFound) || fault.Is(err, fault.Usage) {
		return err
	}
	return fault.New(fault.Transient, "ask the scheduler for tables: %w", err)
}
