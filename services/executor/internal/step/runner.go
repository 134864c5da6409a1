// Package step carries out the plan, work and commit tasks of each maintenance step.
package step

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/commit"
	"github.com/serac-lakehouse/serac/services/executor/internal/sweep"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/ownership"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const (
	cachedFiles  = 100_000
	cachedTables = 4
	// A work task needs only the planned schema and storage access, and vended credentials outlast this.
	cachedTableAge = time.Minute
)

// Config is what a runner is made from.
type Config struct {
	Catalogs ownership.Catalogs
	Ledger   workerv1.GateServiceClient
	// MayCommit says why a commit task may send no further request, if that is so.
	MayCommit func(context.Context, *workerv1.Lease) error
	// Scratch is a directory that tasks may spill to. Unless ScratchSize is 0, a sort that needs more is refused.
	Scratch     string
	ScratchSize int64
	// Now is the time by which the age of files and snapshots is judged.
	Now func() time.Time
	Log *slog.Logger
}

// AskScheduler is the Config.MayCommit of a scheduler's executor.
func AskScheduler(scheduler workerv1.TaskServiceClient) func(context.Context, *workerv1.Lease) error {
	return func(ctx context.Context, lease *workerv1.Lease) error {
		response, err := scheduler.MayCommit(ctx, &workerv1.MayCommitRequest{Lease: lease})
		if refusal := response.GetRefusal(); refusal != nil {
			return fault.New(fault.Failed, "%s", refusal.GetMessage()).WithRemedy("%s", refusal.GetRemedy())
		}
		return err
	}
}

// Task is a claimed task.
type Task struct {
	*workerv1.Task
	Groups []*workerv1.Group
	// Memory is the task's budget, and Progress takes the input bytes that it has got through.
	Memory   int64
	Progress *atomic.Int64
	// Spent, if set, lets another task have the budget while this one waits for storage.
	Spent func()
}

// step is what differs between the steps that rewrite files.
type step interface {
	plan(ctx context.Context, task *run, inv *inventory.Inventory, header *workerv1.PlanHeader) (*planned, error)
	work(ctx context.Context, task *run, table *catalog.Table, group *workerv1.FileGroup) (*worked, error)
	validator(task *run, units []commit.Unit) commit.Validator
}

// Runner runs tasks, many at once if need be.
type Runner struct {
	catalogs    ownership.Catalogs
	ledger      workerv1.GateServiceClient
	mayCommit   func(context.Context, *workerv1.Lease) error
	prover      *ownership.Prover
	now         func() time.Time
	scratch     string
	scratchSize int64
	log         *slog.Logger
	manifests   *inventory.Cache
	tables      *lru.Cache[string, cachedTable]
	throttles   sync.Map
	// lastWalk passes from a sweep to the purge that follows at once.
	lastWalk atomic.Pointer[sweep.Walk]
}

type cachedTable struct {
	table  *catalog.Table
	loaded time.Time
}

// NewRunner returns a runner that remembers nothing yet.
func NewRunner(config Config) *Runner {
	tables, _ := lru.New[string, cachedTable](cachedTables) // It fails only for a size below one.
	return &Runner{
		catalogs: config.Catalogs, ledger: config.Ledger, mayCommit: config.MayCommit, now: config.Now, log: config.Log,
		scratch: config.Scratch, scratchSize: config.ScratchSize,
		prover: ownership.NewProver(config.Catalogs, config.Now), manifests: inventory.NewCache(cachedFiles), tables: tables,
	}
}

// run is one task under way.
type run struct {
	Task
	*Runner
	step  step
	rules policy.Policy
	// settings are those of the rules, once a plan has completed them.
	settings policy.Settings
	header   *workerv1.PlanHeader
	catalog  catalog.Catalog
	// approved are the groups of the plan that was approved, and are not among Groups.
	approved []*workerv1.Group
}

// Run returns a task's result in a report, and the groups of a plan. The class of an error says what to do about it.
func (r *Runner) Run(ctx context.Context, task Task) (report *workerv1.Report, groups []*workerv1.Group, err error) {
	current := &run{Task: task, Runner: r, step: stepOf(task.GetStep()), header: &workerv1.PlanHeader{}}
	if current.rules, err = policy.Parse(task.GetPolicy()); err != nil {
		return nil, nil, err
	}
	current.approved, current.Groups = splitApproved(task.Groups)
	current.rules.Overridden(task.GetOverriddenKeys())
	if err := proto.Unmarshal(task.GetHeader(), current.header); err != nil {
		return nil, nil, fmt.Errorf("read the plan's header: %w", err)
	}
	if current.catalog, err = r.catalogs.Catalog(ctx, task.GetTable().GetCatalog()); err != nil {
		return nil, nil, err
	}
	switch kind := task.GetKind(); {
	case current.step == nil:
		report, groups, err = current.custody(ctx)
	case kind == workerv1.TaskKind_TASK_KIND_PLAN:
		report, groups, err = current.plan(ctx)
	case kind == workerv1.TaskKind_TASK_KIND_WORK:
		report, err = current.work(ctx)
	case kind == workerv1.TaskKind_TASK_KIND_COMMIT:
		report, err = current.commit(ctx)
	default:
		err = current.unknown()
	}
	if planned := report.GetPlan(); planned != nil {
		planned.Policy = current.settings
	}
	return report, groups, err
}

// loadToPlan also completes the policy. Every plan does, since days may pass between those of an approved run.
func (r *run) loadToPlan(ctx context.Context) (*catalog.Table, error) {
	table, err := r.load(ctx)
	if err != nil {
		return nil, err
	}
	_, err = r.completePolicy(ctx, table)
	return table, err
}

// completePolicy adds what the catalog and the table say now.
func (r *run) completePolicy(ctx context.Context, table *catalog.Table) (policy.Policy, error) {
	whole, err := plan.PolicyOf(ctx, r.catalog, table, r.GetPolicy(), r.GetOverriddenKeys())
	r.rules, r.settings = whole.Policy, whole.Settings
	return r.rules, err
}

func (r *run) unknown() error {
	return fault.New(fault.Failed, "this executor does not know %s of %s", r.GetKind(), r.GetStep()).WithRemedy("Upgrade the executors.")
}

func stepOf(name seracv1.Step) step {
	switch name {
	case seracv1.Step_STEP_COMPACT:
		return compactStep{}
	case seracv1.Step_STEP_DELETES:
		return deletesStep{}
	case seracv1.Step_STEP_MANIFESTS:
		return manifestsStep{}
	case seracv1.Step_STEP_STATS:
		return statsStep{}
	default:
		return nil
	}
}

// load returns the table as it is now, if it is still the one that the run began with.
func (r *run) load(ctx context.Context) (*catalog.Table, error) {
	identity := r.GetTable()
	table, err := r.catalog.Load(ctx, catalog.Name{Namespace: identity.GetNamespace(), Table: identity.GetName()})
	if err != nil {
		return nil, err
	}
	if found := table.Metadata.TableUUID().String(); identity.GetUuid() != "" && identity.GetUuid() != found {
		return nil, fault.New(fault.Failed, "the table was dropped, and another was created under its name").WithRemedy("Run again.")
	}
	return table, nil
}

// loadForWork spares the many work tasks of one plan a load each. Commits never use it.
func (r *run) loadForWork(ctx context.Context) (*catalog.Table, error) {
	key := r.GetRunId() + string(r.GetHeader())
	if cached, found := r.tables.Get(key); found && time.Since(cached.loaded) < cachedTableAge {
		return cached.table, nil
	}
	table, err := r.load(ctx)
	if err == nil {
		r.tables.Add(key, cachedTable{table: table, loaded: time.Now()})
	}
	return table, err
}

func (r *run) inventory(ctx context.Context, table *catalog.Table) (*inventory.Inventory, error) {
	return inventory.Load(ctx, table, r.rules.Branch, r.manifests)
}
