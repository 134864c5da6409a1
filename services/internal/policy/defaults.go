package policy

import (
	"math"
	"time"
)

// Default returns the policy of a table that no rule matches.
func Default() Policy {
	return Policy{
		Mode:    ModeRecommend,
		Branch:  "main",
		Trigger: defaultTrigger(),
		Health:  Health{WarningBelow: 80, CriticalBelow: 50, OtherMaintainerWindow: 2 * Day},
		Run:     Run{Pool: DefaultPool, Timeout: 12 * time.Hour, ApprovalTimeout: 3 * Day, CommitsPerHour: 20},
		Expire: Expire{
			Enabled: true, OlderThan: Unset, KeepStaged: 7 * Day, KeepWriters: 14 * Day, KeepReaders: 14 * Day, CleanMetadata: true,
		},
		Orphans: Orphans{Enabled: true, OlderThan: 7 * Day, Trash: 7 * Day, MaxShare: 0.25, Interval: 7 * Day},
		Delete:  Delete{Delay: time.Hour, DroppedWait: 7 * Day},
		Compact: Compact{
			Enabled:              true,
			SettleTime:           10 * time.Minute,
			MaxWait:              2 * time.Hour,
			MinInputFiles:        5,
			MaxFilesToRewrite:    math.MaxInt,
			JobOrder:             "none",
			PartialProgress:      true,
			DeleteFileThreshold:  math.MaxInt,
			DeleteRatioThreshold: 0.3,
			Verify:               VerifyCounts,
		},
		Deletes:   Deletes{Enabled: true, MinInputFiles: 5},
		Manifests: Manifests{Enabled: true, MinInputFiles: 10},
		Layout:    Layout{Mode: ModeRecommend},
		Telemetry: Telemetry{KeepLiterals: 30 * Day},
	}
}

// defaults has Default as people would type it. Where the table decides, or there is no limit, a note says so.
var defaults = map[string]Origin{
	"mode":   {Value: "recommend"},
	"owner":  {Note: "nobody"},
	"branch": {Value: "main"},
	"hold":   {Value: "false"},

	"health.warning-below":           {Value: "80"},
	"health.critical-below":          {Value: "50"},
	"health.other-maintainer-window": {Value: "2d"},

	"trigger.health":    {Note: "on, unless trigger.commits, trigger.cron or trigger.interval is set"},
	"trigger.commits":   {Value: "off"},
	"trigger.cron":      {Value: "off"},
	"trigger.interval":  {Value: "off"},
	"trigger.manual":    {Value: "false"},
	"trigger.time-zone": {Value: "UTC"},
	"trigger.window":    {Value: "off", Note: "at any time"},

	"layout.mode":    {Value: "recommend"},
	"layout.declare": {Value: "false"},
	"layout.trial":   {Value: "false"},

	"telemetry.keep-literals": {Value: "30d"},

	"run.pool":             {Value: DefaultPool},
	"run.timeout":          {Value: "12h"},
	"run.approval-timeout": {Value: "3d"},
	"run.commits-per-hour": {Value: "20"},

	"expire.enabled":        {Value: "true"},
	"expire.older-than":     {Note: "the table's history.expire.max-snapshot-age-ms, else 7d"},
	"expire.retain-last":    {Note: "the table's history.expire.min-snapshots-to-keep, else 10 for up to 30d"},
	"expire.minimum":        {Value: "0s"},
	"expire.keep-staged":    {Value: "7d"},
	"expire.keep-writers":   {Value: "14d"},
	"expire.keep-readers":   {Value: "14d"},
	"expire.clean-metadata": {Value: "true"},

	"orphans.enabled":     {Value: "true"},
	"orphans.older-than":  {Value: "7d"},
	"orphans.interval":    {Value: "7d"},
	"orphans.trash":       {Value: "7d"},
	"orphans.max-share":   {Value: "25%"},
	"orphans.write-paths": {Value: "false"},

	"delete.delay":         {Value: "1h"},
	"delete.rate":          {Note: "3,000 on object storage, no limit on disk"},
	"delete.ignore-tables": {Note: "none"},
	"delete.dropped-wait":  {Value: "7d"},

	"compact.enabled":                      {Value: "true"},
	"compact.settle-time":                  {Value: "10m"},
	"compact.max-wait":                     {Value: "2h"},
	"compact.target-file-size":             {Note: "the table's write.target-file-size-bytes, else 512MiB"},
	"compact.min-file-size":                {Note: "75% of the target"},
	"compact.max-file-size":                {Note: "180% of the target"},
	"compact.min-input-files":              {Value: "5"},
	"compact.max-file-group-size":          {Note: "8 targets, and at least 64MiB, or 1GiB for a sort"},
	"compact.max-files-to-rewrite":         {Note: "no limit"},
	"compact.rewrite-all":                  {Value: "false"},
	"compact.rewrite-job-order":            {Value: "none"},
	"compact.partial-progress.enabled":     {Value: "true"},
	"compact.partial-progress.max-commits": {Note: "one for each 256MiB or 5,000 files, up to 10"},
	"compact.delete-file-threshold":        {Note: "no limit"},
	"compact.delete-ratio-threshold":       {Value: "30%"},
	"compact.where":                        {Note: "every file"},
	"compact.sort-order":                   {Note: "the adopted layout, else the table's sort order, else none"},
	"compact.verify":                       {Value: VerifyCounts},
	"compact.move-equality-deleted":        {Value: "false"},

	"deletes.enabled":          {Value: "true"},
	"deletes.target-file-size": {Note: "the table's write.delete.target-file-size-bytes, else 64MiB"},
	"deletes.min-input-files":  {Value: "5"},
	"deletes.convert-equality": {Value: "false"},

	"manifests.enabled":          {Value: "true"},
	"manifests.target-file-size": {Note: "the table's commit.manifest.target-size-bytes, else 8MiB"},
	"manifests.min-input-files":  {Value: "10"},

	"stats.enabled": {Value: "false"},
}
