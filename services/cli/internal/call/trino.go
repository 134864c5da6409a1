package call

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/internal/query/sqlparse"
)

var trinoProcedures = map[string]procedure{
	// Trino takes each file that is under the threshold or has deletes, and splits none.
	"optimize": {
		step: seracv1.Step_STEP_COMPACT, result: rewrittenData, finish: keepThresholdUnderTarget,
		defaults: policy.Settings{
			"branch": "main", "compact.partial-progress.enabled": "false", "compact.min-input-files": "2",
			"compact.delete-file-threshold": "1", "compact.min-file-size": "100MB", "compact.max-file-size": strconv.Itoa(anySize),
		},
		parameters: []parameter{{"file_size_threshold", setsBytes("compact.min-file-size")}},
	},
	"optimize_manifests": {step: seracv1.Step_STEP_MANIFESTS, result: rewrittenManifests, defaults: anyTwoManifests},
	"expire_snapshots": {
		step: seracv1.Step_STEP_EXPIRE, result: expiredFiles, defaults: policy.Settings{"expire.defaults": string(policy.Trino)},
		parameters: []parameter{
			{"retention_threshold", retains("expire.older-than")}, {"retain_last", sets("expire.retain-last")},
			{"clean_expired_metadata", sets("expire.clean-metadata")},
		},
	},
	"remove_orphan_files": {
		step: seracv1.Step_STEP_ORPHANS, result: orphanFiles, defaults: policy.Settings{"orphans.defaults": string(policy.Trino)},
		parameters: []parameter{{"retention_threshold", retains("orphans.older-than")}},
	},
}

var hiddenColumn = regexp.MustCompile(`"\$(path|partition|file_modified_time)"`)

// retains only remarks on Trino's least retention, since a catalog's configuration can lower that unseen.
func retains(key string) effect {
	return onText(func(c *Call, text string) error {
		if age, err := policy.ParseDuration(text); err == nil && age < 7*policy.Day {
			c.note("retention_threshold is %s, under the 7d that Trino asks for by default", policy.FormatDuration(age))
		}
		return c.set(key, text)
	})
}

// checkSessionProperty lets through those that lower Trino's least retention.
func checkSessionProperty(name []string) error {
	if property := strings.ToLower(name[len(name)-1]); !strings.HasSuffix(property, "_min_retention") {
		return fmt.Errorf("%s is a session property that Serac does not take", property)
	}
	return nil
}

func (c *Call) readTrino(invocation sqlparse.Invocation, names *resolver) (err error) {
	if len(invocation.Name) > 1 {
		return fmt.Errorf("%q is not a procedure's name", strings.Join(invocation.Name, "."))
	}
	if _, err = c.invoke(trinoProcedures, invocation); err != nil {
		return err
	}
	if invocation.Where != "" && c.Procedure != "optimize" {
		return errors.New(c.Procedure + " takes no WHERE")
	} else if hidden := hiddenColumn.FindString(invocation.Where); hidden != "" {
		return fmt.Errorf("WHERE: Serac does not take %s", hidden)
	} else if invocation.Where != "" {
		if err := c.setWhere(invocation.Where); err != nil {
			return fmt.Errorf("WHERE: %w", err)
		}
	}
	c.Request.Table, err = names.trino(invocation.Table)
	return err
}

// keepThresholdUnderTarget falls back on the usual band, since every output would otherwise qualify as an input again.
func keepThresholdUnderTarget(c *Call, _ arguments) error {
	c.Fit = func(signals *seracv1.Signals) error {
		threshold, err := policy.ParseSize(c.Request.GetOverrides()["compact.min-file-size"])
		target, notSet := policy.ParseSize(c.Request.GetOverrides()["compact.target-file-size"])
		if notSet != nil {
			target = signals.GetTargetFileSize()
		}
		if err == nil && target > 0 && threshold >= target {
			c.note("file_size_threshold is not under the table's target of %s, so files under 75%% of that are rewritten", words.Size(target))
			return c.set("compact.min-file-size", strconv.FormatInt(target-target/4, 10))
		}
		return err
	}
	return nil
}
