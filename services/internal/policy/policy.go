// Package policy says how each table is to be maintained. It knows the keys, their defaults and which rules
// apply to a table, and nothing of the lake: a default that depends on the table is left as the zero value.
package policy

import "time"

// Settings are policy values as people type them, by dotted key. They travel between services in this form.
type Settings = map[string]string

// Mode says what Serac may do to a table.
type Mode string

// The modes.
const (
	// ModeOff refuses every run.
	ModeOff Mode = "off"
	// ModeRecommend reports health, and runs only when asked.
	ModeRecommend Mode = "recommend"
	// ModeApprove plans by itself, and has every run wait for approval.
	ModeApprove Mode = "approve"
	// ModeAuto runs whenever a trigger fires.
	ModeAuto Mode = "auto"
)

// Triggered reports whether triggers start runs in this mode.
func (m Mode) Triggered() bool { return m == ModeApprove || m == ModeAuto }

// Policy is a table's settings, parsed, over the defaults.
type Policy struct {
	Mode Mode
	// Branch is the branch to measure and maintain.
	Branch string
	// Owner routes the table's webhooks.
	Owner   string
	Trigger Trigger
	Health  Health
	Run     Run
	// Hold stops all expiry and deletion.
	Hold      bool
	Expire    Expire
	Orphans   Orphans
	Delete    Delete
	Compact   Compact
	Deletes   Deletes
	Manifests Manifests
	Stats     Stats
	Layout    Layout
	Telemetry Telemetry
}

// Health holds the scores below which a table has each status.
type Health struct {
	WarningBelow, CriticalBelow int
	// OtherMaintainerWindow is how long another tool's rewrite holds automatic runs back.
	OtherMaintainerWindow time.Duration
}

// Run holds what bounds a run.
type Run struct {
	// Pool is the label of the executors that take its tasks.
	Pool            string
	Timeout         time.Duration
	ApprovalTimeout time.Duration
	// CommitsPerHour bounds automatic runs.
	CommitsPerHour int
}

// DefaultPool has the executors that name no other.
const DefaultPool = "default"

// Compact holds the options of Spark's rewrite_data_files, under the same names where it has them.
type Compact struct {
	Enabled bool
	// SettleTime and MaxWait bear only on automatic runs.
	SettleTime, MaxWait  time.Duration
	TargetFileSize       int64
	MinFileSize          int64
	MaxFileSize          int64
	MinInputFiles        int
	MaxFileGroupSize     int64
	MaxFilesToRewrite    int
	RewriteAll           bool
	JobOrder             string
	PartialProgress      bool
	MaxCommits           int
	DeleteFileThreshold  int
	DeleteRatioThreshold float64
	Where                string
	Verify               string
	// SortOrder is in its canonical spelling. Empty leaves the choice to the table.
	SortOrder string
	// MoveEqualityDeleted lets files move to the current partition spec although the table has equality deletes.
	MoveEqualityDeleted bool
}

// Deletes holds the options of delete-file upkeep.
type Deletes struct {
	Enabled         bool
	TargetFileSize  int64
	MinInputFiles   int
	ConvertEquality bool
}

// Manifests holds the options of manifest upkeep.
type Manifests struct {
	Enabled        bool
	TargetFileSize int64
	MinInputFiles  int
}

// Stats holds the options of the partition statistics step.
type Stats struct {
	Enabled bool
}

// The values of compact.verify.
const (
	VerifyCounts = "counts"
	VerifyFull   = "full"
)
