package policy

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"time"
)

// Day is 24 hours, whatever the calendar says.
const Day = 24 * time.Hour

var (
	durationPart = regexp.MustCompile(`^(\d*\.?\d+) ?([a-z]+) ?`)
	// In ISO 8601, an M before the T is months, which have no one length.
	isoDuration = regexp.MustCompile(`^p((?:[\d.]+[ywd])*)(?:t((?:[\d.]+[hms])+))?$`)
)

func unitOf(word string) time.Duration {
	switch word {
	case "ms":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return Day
	case "w", "week", "weeks":
		return 7 * Day
	case "y", "year", "years":
		return 365 * Day
	default:
		return 0
	}
}

// ParseDuration reads a duration as people type it, such as "90s", "1h30m", "7 days" or "P7D". Only zero needs no unit.
func ParseDuration(value string) (time.Duration, error) {
	invalid := fmt.Errorf("%q is not a duration, such as 30s, 10m, 12h or 7d", value)
	rest := isoDuration.ReplaceAllString(plain(value), "$1$2")
	if rest == "0" {
		return 0, nil
	}
	var total float64
	for first := true; first || rest != ""; first = false {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil || unitOf(part[2]) == 0 {
			return 0, invalid
		}
		count, _ := strconv.ParseFloat(part[1], 64) // The pattern admits only numbers.
		total, rest = total+count*float64(unitOf(part[2])), rest[len(part[0]):]
	}
	if total > float64(100*365*Day) {
		return 0, fmt.Errorf("%q is over 100 years", value)
	}
	return time.Duration(math.Round(total)), nil
}

// FormatDuration writes a duration in the largest unit that it is a whole number of.
func FormatDuration(duration time.Duration) string {
	for _, unit := range []string{"d", "h", "m", "s"} {
		if duration != 0 && duration%unitOf(unit) == 0 {
			return fmt.Sprintf("%d%s", duration/unitOf(unit), unit)
		}
	}
	return duration.String()
}

func duration(target *time.Duration, least time.Duration) setter {
	return func(value string) (err error) {
		if *target, err = ParseDuration(value); err == nil && *target < least {
			return fmt.Errorf("%q is under %s, the least that is safe", value, FormatDuration(least))
		}
		return err
	}
}
