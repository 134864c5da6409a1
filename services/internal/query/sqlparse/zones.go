package sqlparse

import (
	"time"
	_ "time/tzdata" // Literals name zones, and an image may have no list of them.

	"github.com/serac-lakehouse/serac/services/internal/query/expr"
)

// zones remembers lookups, which are slow.
type zones map[string]*time.Location

const (
	maxZones    = 32
	maxTimeText = 80
)

// parse also reads a zone by its name. The result is in the literal's zone.
func (z *zones) parse(literal string) (time.Time, bool) {
	if len(literal) > maxTimeText {
		return time.Time{}, false
	}
	return expr.ParseZonedTime(literal, z.named)
}

func (z *zones) named(name string) *time.Location {
	if zone := expr.FixedZone(name); zone != nil {
		return zone
	}
	zone, seen := (*z)[name]
	if !seen && len(*z) < maxZones && name != "Local" {
		if *z == nil {
			*z = zones{}
		}
		zone, _ = time.LoadLocation(name)
		(*z)[name] = zone
	}
	return zone
}

// onClock returns the time at which a zone's clocks show what the moment's own do.
func onClock(moment time.Time, zone *time.Location) time.Time {
	return time.Date(moment.Year(), moment.Month(), moment.Day(), moment.Hour(), moment.Minute(), moment.Second(), moment.Nanosecond(), zone)
}

// withoutZone keeps what the clock shows.
func withoutZone(c *constant) *constant {
	if !c.isTime() {
		return c
	}
	return timeValue(c.typ, onClock(c.time, time.UTC), c.relative)
}

func (f *folder) zone(name *constant) *time.Location {
	if name.typ != stringType || len(name.text) > maxTimeText {
		return nil
	}
	return f.zones.named(name.text)
}

// inZone is the same instant on another zone's clock.
func (f *folder) inZone(c *constant, zone *time.Location) *constant {
	if c = f.asTime(c); !c.isTime() || zone == nil {
		return unseen
	}
	return timeValue(timestampType, c.time.In(zone), c.relative)
}

// withZone takes a time that has no zone for one on this zone's clock.
func (f *folder) withZone(c *constant, zone *time.Location) *constant {
	if c = f.asTime(c); !c.isTime() || zone == nil || c.time.Location() != time.UTC {
		return unseen
	}
	return timeValue(timestampType, onClock(c.time, zone), c.relative)
}

// convertZone is what one zone's clocks show when another's show this.
func (f *folder) convertZone(c *constant, from, to *time.Location) *constant {
	return withoutZone(f.inZone(f.withZone(c, from), to))
}
