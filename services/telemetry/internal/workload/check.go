package workload

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

const (
	maxNameBytes   = 512
	maxListEntries = 256
	// clockSlack admits an engine that reports its local time as UTC.
	clockSlack = 24 * time.Hour
)

// Check says why a scan cannot be counted, if that is so. It quotes nothing that the scan holds.
func Check(scan *seracv1.Scan, now time.Time) error {
	return cmp.Or(
		CheckTable(scan.GetTable()),
		checkName("query_id", scan.GetQueryId()),
		checkName("engine", scan.GetEngine()),
		checkCost(scan),
		checkStart(scan, now),
		checkList("filters", scan.GetFilters(), checkFilter),
		checkList("join_columns", scan.GetJoinColumns(), checkName),
		checkList("group_columns", scan.GetGroupColumns(), checkName),
	)
}

// CheckTable says why a name cannot be a table's, if that is so.
func CheckTable(name string) error {
	if err := checkName("table", name); err != nil {
		return err
	}
	if parts := strings.Split(name, "."); len(parts) < 3 || slices.Contains(parts, "") {
		return errors.New("table is not of the form catalog.namespace.table")
	}
	return nil
}

// StartTime returns when a scan began, or else when it arrived.
func StartTime(scan *seracv1.Scan, now time.Time) time.Time {
	if scan.GetStartTime() == nil {
		return now
	}
	return scan.GetStartTime().AsTime()
}

func checkName(field, name string) error {
	switch {
	case name == "":
		return fmt.Errorf("%s is empty", field)
	case len(name) > maxNameBytes:
		return fmt.Errorf("%s is longer than %d bytes", field, maxNameBytes)
	case strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("%s holds a control character", field)
	}
	return nil
}

func checkCost(scan *seracv1.Scan) error {
	if scan.GetBytes() < 0 || scan.GetDuration().AsDuration() < 0 {
		return errors.New("bytes or duration is negative")
	}
	return nil
}

func checkStart(scan *seracv1.Scan, now time.Time) error {
	switch start := StartTime(scan, now); {
	case start.Before(now.Add(-Window)):
		return errors.New("start_time is more than 30 days ago")
	case start.After(now.Add(clockSlack)):
		return errors.New("start_time is more than a day ahead")
	}
	return nil
}

func checkFilter(field string, filter *seracv1.Filter) error {
	if _, known := seracv1.Operator_name[int32(filter.GetOperator())]; !known || filter.GetOperator() == seracv1.Operator_OPERATOR_UNSPECIFIED {
		return fmt.Errorf("%s.operator is missing or unknown", field)
	}
	return checkName(field+".column", filter.GetColumn())
}

func checkList[T any](field string, entries []T, check func(string, T) error) error {
	if len(entries) > maxListEntries {
		return fmt.Errorf("%s has more than %d entries", field, maxListEntries)
	}
	for index, entry := range entries {
		if err := check(fmt.Sprintf("%s[%d]", field, index), entry); err != nil {
			return err
		}
	}
	return nil
}
