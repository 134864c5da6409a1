package policy

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // A container may have no zone files.

	"github.com/robfig/cron/v3"
)

// Trigger says when automatic runs start. It holds only plain values, since a policy's text is its fingerprint.
type Trigger struct {
	// Health counts only if HealthStated.
	Health, HealthStated bool
	Commits              int
	Cron                 string
	Interval             time.Duration
	Manual               bool
	TimeZone             string
	Window               string
}

func defaultTrigger() Trigger { return Trigger{TimeZone: "UTC"} }

func (t *Trigger) setters() map[string]setter {
	return map[string]setter{
		"trigger.health": func(value string) error {
			t.HealthStated = true
			return flag(&t.Health)(value)
		},
		"trigger.commits":   orOff(count(&t.Commits)),
		"trigger.cron":      orOff(checked(&t.Cron, parseCron)),
		"trigger.interval":  orOff(duration(&t.Interval, time.Second)),
		"trigger.manual":    flag(&t.Manual),
		"trigger.time-zone": orOff(checked(&t.TimeZone, parseZone)),
		"trigger.window":    orOff(checked(&t.Window, parseWindow)),
	}
}

// orOff leaves the default in place of a value that a wider policy would give.
func orOff(set setter) setter {
	return func(value string) error {
		if slices.Contains([]string{"off", "false", "no"}, strings.ToLower(strings.TrimSpace(value))) {
			return nil
		}
		return set(value)
	}
}

// checked keeps the text of a value that parses.
func checked[T any](target *string, parse func(string) (T, error)) setter {
	return func(value string) error {
		*target = strings.Join(strings.Fields(value), " ")
		_, err := parse(*target)
		return err
	}
}

// OnHealth reports whether poor health starts runs.
func (t Trigger) OnHealth() bool {
	if t.HealthStated {
		return t.Health
	}
	return t.Commits == 0 && t.Cron == "" && t.Interval == 0
}

// NextCron returns the first cron time after the given one, or zero without a cron. A time that daylight saving
// skips comes when the clocks jump, and one that it repeats comes once.
func (t Trigger) NextCron(after time.Time) time.Time {
	schedule, err := parseCron(t.Cron)
	if err != nil {
		return time.Time{}
	}
	after = after.In(t.zone())
	next := schedule.Next(wallClock(after))
	if next.IsZero() {
		return next
	}
	return whenClocksRead(next, after)
}

func (t Trigger) zone() *time.Location {
	zone, _ := parseZone(t.TimeZone) // Parse has checked it.
	return cmp.Or(zone, time.UTC)
}

func parseZone(name string) (*time.Location, error) {
	if strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	// Replicas may not agree on what "Local" is.
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil, fmt.Errorf("%q is not an IANA time zone, such as UTC or Europe/Berlin", name)
	}
	return zone, nil
}

var throughSunday = regexp.MustCompile(`^(\d)-7$`)

func parseCron(text string) (cron.Schedule, error) {
	fields := strings.Fields(strings.ToLower(text))
	switch {
	case strings.Contains(text, "="):
		return nil, fmt.Errorf("%q names a time zone, which belongs in trigger.time-zone", text)
	case len(fields) > 0 && fields[0] == "@every":
		return nil, fmt.Errorf("%q is an interval, which belongs in trigger.interval", text)
	case len(fields) == 5:
		// Crontabs also write Sunday as 7, and the library does not.
		days := strings.Split(fields[4], ",")
		for i, day := range days {
			if days[i] = throughSunday.ReplaceAllString(day, "$1-6,0"); day == "7" {
				days[i] = "0"
			}
		}
		fields[4] = strings.Join(days, ",")
	}
	schedule, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return nil, fmt.Errorf(`%q is not a cron line, such as "30 2 * * *" or @daily: %w`, text, err)
	}
	// The library looks five years ahead, and a leap day falls within these.
	if schedule.Next(time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, fmt.Errorf("%q never fires", text)
	}
	return schedule, nil
}

// wallClock returns what the local clocks read, as a time in UTC, where every day has 24 hours.
func wallClock(local time.Time) time.Time {
	_, offset := local.Zone()
	return local.UTC().Add(time.Duration(offset) * time.Second)
}

// whenClocksRead returns the first moment, from a local one on, at which the clocks have reached a wallClock.
func whenClocksRead(wall, local time.Time) time.Time {
	for {
		moment := local.Add(max(0, wall.Sub(wallClock(local))))
		_, change := local.ZoneBounds()
		if change.IsZero() || moment.Before(change) {
			return moment
		}
		// On the last day of a leap year, the bound that Go reports can lie behind.
		if !change.After(local) {
			if change = local.Add(Day); moment.Before(change) {
				return moment
			}
		}
		local = change
	}
}
