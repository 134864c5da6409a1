package policy

import (
	"maps"
	"slices"
	"time"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

func (p *Policy) setters() map[string]setter {
	setters := map[string]setter{
		"mode":   oneOf(&p.Mode, ModeOff, ModeRecommend, ModeApprove, ModeAuto),
		"owner":  text(&p.Owner),
		"branch": text(&p.Branch),
		"hold":   flag(&p.Hold),

		"health.other-maintainer-window": duration(&p.Health.OtherMaintainerWindow, 0),
		"health.warning-below":           score(&p.Health.WarningBelow),
		"health.critical-below":          score(&p.Health.CriticalBelow),

		"run.pool":             label(&p.Run.Pool),
		"run.timeout":          duration(&p.Run.Timeout, time.Second),
		"run.approval-timeout": duration(&p.Run.ApprovalTimeout, time.Second),
		"run.commits-per-hour": count(&p.Run.CommitsPerHour),

		"expire.enabled":        flag(&p.Expire.Enabled),
		"expire.older-than":     duration(&p.Expire.OlderThan, 0),
		"expire.retain-last":    count(&p.Expire.RetainLast),
		"expire.minimum":        duration(&p.Expire.Minimum, 0),
		"expire.keep-staged":    duration(&p.Expire.KeepStaged, 0),
		"expire.keep-writers":   duration(&p.Expire.KeepWriters, 0),
		"expire.keep-readers":   duration(&p.Expire.KeepReaders, 0),
		"expire.clean-metadata": flag(&p.Expire.CleanMetadata),

		"orphans.enabled":     flag(&p.Orphans.Enabled),
		"orphans.older-than":  duration(&p.Orphans.OlderThan, MinOrphanAge),
		"orphans.interval":    duration(&p.Orphans.Interval, 0),
		"orphans.trash":       duration(&p.Orphans.Trash, 0),
		"orphans.max-share":   ratio(&p.Orphans.MaxShare),
		"orphans.write-paths": flag(&p.Orphans.WritePaths),

		"delete.delay":         duration(&p.Delete.Delay, 0),
		"delete.rate":          count(&p.Delete.Rate),
		"delete.ignore-tables": matches(&p.Delete.IgnoreTables),
		"delete.dropped-wait":  duration(&p.Delete.DroppedWait, 0),

		"compact.enabled":                      flag(&p.Compact.Enabled),
		"compact.settle-time":                  duration(&p.Compact.SettleTime, 0),
		"compact.max-wait":                     duration(&p.Compact.MaxWait, 0),
		"compact.target-file-size":             size(&p.Compact.TargetFileSize),
		"compact.min-file-size":                size(&p.Compact.MinFileSize),
		"compact.max-file-size":                size(&p.Compact.MaxFileSize),
		"compact.min-input-files":              count(&p.Compact.MinInputFiles),
		"compact.max-file-group-size":          size(&p.Compact.MaxFileGroupSize),
		"compact.max-files-to-rewrite":         count(&p.Compact.MaxFilesToRewrite),
		"compact.rewrite-all":                  flag(&p.Compact.RewriteAll),
		"compact.rewrite-job-order":            oneOf(&p.Compact.JobOrder, "none", "bytes-asc", "bytes-desc", "files-asc", "files-desc"),
		"compact.partial-progress.enabled":     flag(&p.Compact.PartialProgress),
		"compact.partial-progress.max-commits": count(&p.Compact.MaxCommits),
		"compact.delete-file-threshold":        count(&p.Compact.DeleteFileThreshold),
		"compact.delete-ratio-threshold":       ratio(&p.Compact.DeleteRatioThreshold),
		"compact.where":                        text(&p.Compact.Where),
		"compact.sort-order":                   order(&p.Compact.SortOrder),
		"compact.verify":                       oneOf(&p.Compact.Verify, VerifyCounts, VerifyFull),
		"compact.move-equality-deleted":        flag(&p.Compact.MoveEqualityDeleted),

		"deletes.enabled":          flag(&p.Deletes.Enabled),
		"deletes.target-file-size": size(&p.Deletes.TargetFileSize),
		"deletes.min-input-files":  count(&p.Deletes.MinInputFiles),
		"deletes.convert-equality": flag(&p.Deletes.ConvertEquality),

		"manifests.enabled":          flag(&p.Manifests.Enabled),
		"manifests.target-file-size": size(&p.Manifests.TargetFileSize),
		"manifests.min-input-files":  count(&p.Manifests.MinInputFiles),

		"stats.enabled": flag(&p.Stats.Enabled),

		"layout.mode":    oneOf(&p.Layout.Mode, ModeOff, ModeRecommend, ModeAuto),
		"layout.declare": flag(&p.Layout.Declare),
		"layout.trial":   flag(&p.Layout.Trial),

		"telemetry.keep-literals": duration(&p.Telemetry.KeepLiterals, 0),
	}
	maps.Copy(setters, p.Trigger.setters())
	return setters
}

// Keys lists every policy key, sorted.
func Keys() []string {
	return slices.Sorted(maps.Keys(new(Policy).setters()))
}

// TakesList reports whether a key's value is a list, with commas between its items.
func TakesList(key string) bool {
	return key == "delete.ignore-tables" || key == "trigger.window" || key == "compact.sort-order"
}

// CheckSetting returns a fault.Usage for an unknown key or a bad value.
func CheckSetting(key, value string) error { return apply(new(Policy).setters(), key, value) }

// Parse applies settings to the defaults. An unknown key or a bad value is a fault.Usage that names it.
func Parse(settings Settings) (Policy, error) {
	parsed := Default()
	setters := parsed.setters()
	maps.Copy(setters, parsed.oneRunSetters())
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if err := apply(setters, key, settings[key]); err != nil {
			return Policy{}, err
		}
	}
	parsed.adoptDefaults(settings)
	return parsed, nil
}

// ParseKeys is Parse for only some of the keys.
func ParseKeys(settings Settings, keys ...string) (Policy, error) {
	chosen := Settings{}
	for _, key := range keys {
		if value, isSet := settings[key]; isSet {
			chosen[key] = value
		}
	}
	return Parse(chosen)
}

func apply(setters map[string]setter, key, value string) error {
	set, known := setters[key]
	if !known {
		return fault.New(fault.Usage, "unknown policy key %q; the nearest is %q", key, words.Nearest(key, Keys()))
	}
	if err := set(value); err != nil {
		return fault.New(fault.Usage, "%s: %w", key, err)
	}
	return nil
}
