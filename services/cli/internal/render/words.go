package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// word writes an enum's value with spaces, as in "awaiting approval".
func word(value protoreflect.Enum) string { return strings.ReplaceAll(words.Enum(value), "_", " ") }

func number(count int64) span { return plain.text(humanize.Comma(count)) }

// roughly counts in days at most, as retention is set.
func roughly(duration time.Duration) string {
	const day = 24 * time.Hour
	in := func(unit time.Duration, noun string) string {
		return words.Count(int64(duration.Round(unit)/unit), noun)
	}
	switch {
	case duration < time.Minute:
		return in(time.Second, "second")
	case duration < 2*time.Hour:
		return in(time.Minute, "minute")
	case duration < 2*day:
		return in(time.Hour, "hour")
	}
	return in(day, "day")
}

func ago(moment *timestamppb.Timestamp) string {
	if age := time.Since(moment.AsTime()); age >= time.Second {
		return roughly(age) + " ago"
	}
	return "just now"
}

func due(moment *timestamppb.Timestamp) string {
	if left := time.Until(moment.AsTime()); left >= time.Second {
		return "in " + roughly(left)
	}
	return "now"
}

// clock writes a moment in local time.
func clock(moment *timestamppb.Timestamp) string {
	return moment.AsTime().Local().Format(time.DateTime)
}

func zone(moment *timestamppb.Timestamp) string { return moment.AsTime().Local().Format("MST") }

func cpu(seconds float64) string { return elapsed(time.Duration(seconds * float64(time.Second))) }

// joined joins the parts that are not empty.
func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func elapsed(duration time.Duration) string {
	switch {
	case duration < time.Second:
		return duration.Round(time.Millisecond).String()
	case duration < time.Minute:
		return duration.Round(100 * time.Millisecond).String()
	default:
		return duration.Round(time.Second).String()
	}
}

func partitionName(partition string) span { return plain.text(cmp.Or(partition, "(whole table)")) }

// tallies counts things by label, for a closing line such as "2 maintained, 1 failed".
type tallies map[string]int

func (t tallies) list(labels ...string) string {
	var parts []string
	for _, label := range labels {
		if t[label] > 0 {
			parts = append(parts, humanize.Comma(int64(t[label]))+" "+label)
		}
	}
	return strings.Join(parts, ", ")
}
