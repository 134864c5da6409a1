package policy_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/policy"
)

func triggerOf(t *testing.T, settings policy.Settings) policy.Trigger {
	parsed, err := policy.Parse(settings)
	require.NoError(t, err)
	return parsed.Trigger
}

func TestABadTriggerIsNamed(t *testing.T) {
	for key, values := range map[string][]string{
		"trigger.cron":      {"0 0 30 2 *", "0 2 * *", "0 0 2 * * *", "61 * * * *", "@sometimes", "@every 1h", "TZ=UTC", "CRON_TZ=UTC 0 2 * * *", ", * * * *", ""},
		"trigger.time-zone": {"Mars/Olympus", "Local", "../etc/passwd", ""},
		"trigger.window":    {"nights", "Mon-Fry", "22:00", "25:00-03:00", "01:00-24:01", "02:00-02:00", "Mon,", "Sat, Sun 01:00-05:00", ""},
		"trigger.commits":   {"0", "many"},
		"trigger.interval":  {"0s", "6"},
	} {
		for _, value := range values {
			_, err := policy.Parse(policy.Settings{key: value})
			require.ErrorContains(t, err, fmt.Sprintf("%s: %q", key, value), value)
		}
	}
}

func TestOffUnsetsATrigger(t *testing.T) {
	settings := policy.Settings{}
	for _, key := range []string{"commits", "cron", "interval", "manual", "time-zone", "window"} {
		settings["trigger."+key] = "Off"
	}
	require.Equal(t, policy.Default().Trigger, triggerOf(t, settings))
}

func TestCronsAndWindowsFollowTheLocalClocks(t *testing.T) {
	for _, c := range []struct{ key, value, zone, from, want string }{
		{"cron", "@Daily", "Asia/Kolkata", "2026-01-05 00:00", "2026-01-05 18:30"},
		{"cron", "0 3 * * 7", "UTC", "2026-01-05 00:00", "2026-01-11 03:00"},
		{"cron", "0 3 * * 6-7", "UTC", "2026-01-10 03:00", "2026-01-11 03:00"},
		{"cron", "0 0 29 FEB *", "UTC", "2026-01-05 00:00", "2028-02-29 00:00"},
		{"cron", "30 2 * * *", "America/New_York", "2026-03-08 00:00", "2026-03-08 07:00"},
		{"cron", "30 1 * * *", "America/New_York", "2026-11-01 05:30", "2026-11-02 06:30"},
		{"cron", "0 12 2 1 *", "Europe/Berlin", "2040-12-30 00:00", "2041-01-02 11:00"},
		{"window", "Fri-Mon", "UTC", "2026-01-05 23:59", "2026-01-05 23:59"},
		{"window", "Friday 22:00 - 5:00", "UTC", "2026-01-10 04:00", "2026-01-10 04:00"},
		{"window", "Sat 22:00-05:00", "UTC", "2026-01-11 05:00", "2026-01-17 22:00"},
		{"window", "12:00-13:00,18:00-24:00", "utc", "2026-01-05 13:00", "2026-01-05 18:00"},
		{"window", "02:00-05:00", "Europe/Berlin", "2026-03-28 12:00", "2026-03-29 01:00"},
		{"window", "02:00-02:30", "Europe/Berlin", "2026-03-28 12:00", "2026-03-30 00:00"},
	} {
		const layout = "2006-01-02 15:04"
		trigger := triggerOf(t, policy.Settings{"trigger." + c.key: c.value, "trigger.time-zone": c.zone})
		from, err := time.Parse(layout, c.from)
		require.NoError(t, err)
		next := trigger.NextCron
		if c.key == "window" {
			next = trigger.NextOpening
		}
		require.Equal(t, c.want, next(from).UTC().Format(layout), c)
	}
}
