package run

import (
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

type phase string

const (
	// planning waits for one plan task.
	planning phase = "planning"
	// working waits for work and commit tasks.
	working phase = "working"
	// measuring waits for the scans that follow the last step.
	measuring phase = "measuring"
)

// position is where a run has got to. It is stored as JSON, so its fields keep their names.
type position struct {
	// Table has no UUID until the first plan pins it.
	Table  *seracv1.TableIdentity
	Policy policy.Settings
	Phase  phase
	// Step is an index into the run's steps.
	Step int
	// Replans and Verifications count within the step.
	Replans       int
	Verifications int
	Plan          tally
	// Changed says that a commit has landed, or may have.
	Changed bool
	// Stopping, once set, is the state that the run ends in as soon as no commit is under way.
	Stopping seracv1.RunState
	Closing  closing
}

// tally counts the current plan's units, so that no event has to read them all.
type tally struct {
	Writing, Written int
	// BatchSize is the number of written units that calls for a commit.
	BatchSize int
	// Atomic says that the units land only if every one is written.
	Atomic bool
	// CommitTask is the id of the commit task, while there is one.
	CommitTask  string
	StaleGroups int32
	StaleCause  string
}

// closing is what a measuring run waits for.
type closing struct {
	// TableScan is the number of the scan that brings the table's own health up to date.
	TableScan int64
	// OwnScan says that the run awaits a scan under its overrides too.
	OwnScan  bool
	Deadline time.Time
}
