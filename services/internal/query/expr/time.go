package expr

import (
	"cmp"
	"regexp"
	"strings"
	"time"
)

// The parts are the date, the hour and minute, the seconds, and the zone as an offset or as a name.
var timePattern = regexp.MustCompile(`^(\d{4}-\d\d?-\d\d?)(?:[ T](\d\d?:\d\d)(:\d\d(?:\.\d+)?)?)? ?([-+][\d:]+|[A-Z][\w/+-]*)?$`)

// ParseTime reads a date or timestamp as SQL or ISO 8601 writes it, and returns it in UTC. That is also the zone of
// one that has none, and the only zone that it knows by name.
func ParseTime(text string) (time.Time, bool) {
	moment, isTime := ParseZonedTime(text, FixedZone)
	return moment.UTC(), isTime
}

// ParseZonedTime is ParseTime with a result in the text's own zone. named returns nil for a zone that it does not know.
func ParseZonedTime(text string, named func(zone string) *time.Location) (time.Time, bool) {
	text = strings.TrimSpace(text)
	parts := timePattern.FindStringSubmatch(text)
	if parts == nil || strings.HasPrefix(text[len(parts[1]):], "-") { // 2026-01-31-05 names an hour, and no offset.
		return time.Time{}, false
	}
	zone := named(parts[4])
	if zone == nil {
		return time.Time{}, false
	}
	moment, err := time.ParseInLocation("2006-1-2 15:04:05", parts[1]+" "+cmp.Or(parts[2], "00:00")+cmp.Or(parts[3], ":00"), zone)
	return moment, err == nil
}

// parseClock is ParseTime for a date column, whose days are those on the text's own clock.
func parseClock(text string) (time.Time, bool) {
	moment, isTime := ParseZonedTime(text, FixedZone)
	_, offset := moment.Zone()
	return moment.Add(time.Duration(offset) * time.Second).UTC(), isTime
}

// FixedZone reads UTC, or an offset from it. It returns nil for anything else.
func FixedZone(name string) *time.Location {
	if name == "" || name == "Z" || name == "UTC" {
		return time.UTC
	}
	for _, layout := range []string{"-07:00", "-0700", "-07"} {
		if moment, err := time.Parse(layout, name); err == nil {
			_, offset := moment.Zone()
			return time.FixedZone("", offset)
		}
	}
	return nil
}
