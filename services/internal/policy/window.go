package policy

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const week = 7 * Day

// opening is a stretch of each week, counted from the start of Sunday by the local clocks.
type opening struct{ start, length time.Duration }

// NextOpening returns the first moment from now on that lies within the window. Without a window, that is now.
func (t Trigger) NextOpening(now time.Time) time.Time {
	if t.Window == "" {
		return now
	}
	openings, _ := parseWindow(t.Window) // Parse has checked it.
	// Daylight saving may skip an opening, so the moment that is found is looked at again.
	for now = now.In(t.zone()); len(openings) > 0; {
		wall := wallClock(now)
		intoWeek := time.Duration(wall.Weekday())*Day + wall.Sub(wall.Truncate(Day))
		wait := week
		for _, open := range openings {
			since := (intoWeek - open.start + week) % week
			if since < open.length {
				return now
			}
			wait = min(wait, week-since)
		}
		now = whenClocksRead(wall.Add(wait), now)
	}
	return now
}

var spanPattern = regexp.MustCompile(`^(?:([a-z]+)(?: ?- ?([a-z]+))?)? ?(?:(\d\d?):([0-5]\d) ?- ?(\d\d?):([0-5]\d))?$`)

// parseWindow reads spans such as "Mon-Fri 22:00-05:00, Sat-Sun". Hours that pass midnight belong to the day they start on.
func parseWindow(text string) (openings []opening, err error) {
	invalid := fmt.Errorf(`%q is not a window, such as "22:00-05:00" or "Mon-Fri 22:00-05:00, Sat-Sun"`, text)
	afterLoneDay := false
	for span := range strings.SplitSeq(strings.ReplaceAll(strings.ToLower(text), "–", "-"), ",") {
		parts := spanPattern.FindStringSubmatch(strings.TrimSpace(span))
		if parts == nil || parts[0] == "" {
			return nil, invalid
		}
		first, last := weekdays(parts[1], parts[2])
		start, end := time.Duration(0), Day
		hasHours := parts[3] != ""
		if hasHours {
			start, end = timeOfDay(parts[3], parts[4]), timeOfDay(parts[5], parts[6])
		}
		switch {
		case first < 0 || last < 0 || start >= Day || end > Day:
			return nil, invalid
		case start == end:
			return nil, fmt.Errorf("%q has a span that ends when it starts", text)
		case afterLoneDay && hasHours:
			return nil, fmt.Errorf("%q leaves it open whether the hours are for the day before them too; give each day its hours, or put whole days last", text)
		case end < start:
			end += Day
		}
		afterLoneDay = !hasHours && parts[2] == ""
		for i := range (last-first+7)%7 + 1 {
			openings = append(openings, opening{start: time.Duration((first+i)%7)*Day + start, length: end - start})
		}
	}
	return openings, nil
}

// weekdays numbers the ends of a range from Sunday, and gives -1 for a word that is no day.
func weekdays(from, to string) (first, last int) {
	switch {
	case from == "":
		return 0, 6
	case to == "":
		return weekday(from), weekday(from)
	}
	return weekday(from), weekday(to)
}

func weekday(word string) int {
	for day := range 7 {
		if len(word) >= 3 && strings.HasPrefix(strings.ToLower(time.Weekday(day).String()), word) {
			return day
		}
	}
	return -1
}

func timeOfDay(hour, minute string) time.Duration {
	hours, _ := strconv.Atoi(hour) // The pattern admits only numbers.
	minutes, _ := strconv.Atoi(minute)
	return time.Duration(hours)*time.Hour + time.Duration(minutes)*time.Minute
}
