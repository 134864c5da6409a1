package config

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/manualtest"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// keyRow is one key of a table that has the columns Key and Default.
type keyRow struct {
	manualtest.Passage
	fallback manualtest.Cell
}

func keyRows(t *testing.T) (keys []keyRow) {
	for _, page := range manualtest.Pages(t) {
		for _, row := range page.Rows("Default") {
			for _, key := range row.Cells["Key"].Spans {
				keys = append(keys, keyRow{manualtest.Passage{Place: row.Place, Text: key}, row.Cells["Default"]})
			}
		}
	}
	return keys
}

// literal returns the default if the manual gives it in backticks and nothing else, as it would be typed.
func (r keyRow) literal() (value string, isLiteral bool) {
	return r.fallback.Text, r.fallback.Text != "" && r.fallback.Text == strings.Join(r.fallback.Spans, ", ")
}

func TestTheManualListsEveryKey(t *testing.T) {
	keys := slices.Concat(policy.OverrideKeys(), catalogSwitchKeys("switches.catalogs.NAME.delete"))
	for _, setters := range []map[string]setter{
		new(Config).setters(), new(Source).setters(), new(Webhook).setters(), new(Limit).settersUnder(catalogLimits + "NAME."),
	} {
		keys = slices.AppendSeq(keys, maps.Keys(setters))
	}
	var documented []manualtest.Passage
	for _, row := range keyRows(t) {
		documented = append(documented, row.Passage)
	}
	manualtest.Agree(t, documented, keys, "a table in docs/ with the columns Key and Default, which are kept for Serac's own keys")
}

func TestTheManualGivesEachPolicyDefaultAsExplainDoes(t *testing.T) {
	values, _ := policy.NewIndex(nil).Explain("lake.db.t", nil, nil)
	rows := keyRows(t)
	for _, value := range values {
		fallback := value.Origins[0]
		if fallback.Value != "" {
			parsed, err := policy.Parse(policy.Settings{value.Key: fallback.Value})
			require.NoError(t, err)
			assert.Equal(t, policy.Default(), parsed, "explain gives the wrong default for %s", value.Key)
		}
		for _, row := range rows {
			if want := cmp.Or(fallback.Value, fallback.Note); row.Text == value.Key && row.fallback.Text != want {
				t.Errorf("%s: `serac policy explain --all` gives the default of %s as %q. Write the same.", row.Place, row.Text, want)
			}
		}
	}
}

// filledInAtUse are the keys that Default leaves empty, since empty means that their section is not in use.
var filledInAtUse = []string{"auth.oidc.user-claim", "auth.oidc.groups-claim", "auth.oidc.scopes", "prices.currency"}

func TestTheManualsDefaultsMakeTheDefaultConfiguration(t *testing.T) {
	path := filepath.Join(t.TempDir(), "serac.yaml")
	require.NoError(t, os.WriteFile(path, []byte("webhooks: [{url: 'https://example.com'}]\ntelemetry.sources: [{location: /logs}]"), 0o600))
	actual := Default()
	require.NoError(t, file{path: path}.readInto(&actual))
	hook, source := actual.Webhooks[0], actual.Telemetry.Sources[0]

	// What depends on the machine or on the file above, the manual can only describe.
	stated := Config{
		StateDir: actual.StateDir, Catalogs: actual.Catalogs, Executor: Executor{Slots: actual.Executor.Slots},
		Webhooks:  []Webhook{{URL: hook.URL}},
		Telemetry: Telemetry{Sources: []Source{{Name: source.Name, Location: source.Location, Storage: map[string]string{}}}},
	}
	setters := stated.setters()
	maps.Copy(setters, stated.Webhooks[0].setters())
	maps.Copy(setters, stated.Telemetry.Sources[0].setters())
	for _, row := range keyRows(t) {
		if value, isLiteral := row.literal(); isLiteral && setters[row.Text] != nil && !slices.Contains(filledInAtUse, row.Text) {
			assert.NoError(t, setters[row.Text](value), "%s: %s", row.Place, row.Text)
		}
	}
	assert.Equal(t, actual, stated, "The code's defaults (expected) differ from those in backticks in the manual's Default columns (actual).")
}

func TestTheManualListsEveryEvent(t *testing.T) {
	var names []string
	for number := range seracv1.EventType_name {
		if number != 0 {
			names = append(names, EventName(seracv1.EventType(number)))
		}
	}
	manualtest.Agree(t, manualtest.Read(t, "docs/events.md").Column("Event"), names, "the Event column of docs/events.md")
}
