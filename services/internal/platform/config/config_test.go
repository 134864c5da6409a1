package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

type catalogs = map[string]map[string]string

// isolate hides the settings of whoever runs the tests, and returns an empty home.
func isolate(t *testing.T) (home string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "SERAC_") || strings.HasPrefix(name, "PYICEBERG_") {
			t.Setenv(name, "")
			require.NoError(t, os.Unsetenv(name))
		}
	}
	home = t.TempDir()
	t.Setenv("HOME", home)
	t.Chdir(t.TempDir())
	return home
}

func write(t *testing.T, dir, name, content string) string {
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func load(t *testing.T, content string) (config.Config, error) {
	return config.Load(config.Options{File: write(t, t.TempDir(), "serac.yaml", content)})
}

const everySection = `
default-catalog: lake
state-dir: /var/lib/serac
catalog:
  lake: &lake
    uri: sqlite:////data/catalog.db
    s3: {Access-Key-Id: 007, path-style-access: true}
  prod: {<<: *lake, type: REST, uri: "https://example.com/api"}
switches: {execute: no, catalogs: {prod: {delete: on}, lake: }}
scan:
  interval: 1d12h
nats:
scanner: {address: ["a:1", "b:2"]}
scheduler.lease: 5 s
executor: {slots: "3", memory: 1 GB}
policies:
  - match: prod
    mode: off
    compact: {min-input-files: '2', partial-progress: {enabled: false}}
`

func TestEverySectionIsReadHoweverTheFileWasSaved(t *testing.T) {
	isolate(t)
	want := config.Default()
	want.StateDir, want.Switches.Execute = "/var/lib/serac", false
	want.Switches.Catalogs = map[config.CatalogSwitch]bool{{Catalog: "prod", Name: "delete"}: true}
	want.Scan.Interval, want.Scheduler.Lease = 36*time.Hour, 5*time.Second
	want.Scanner.Address = "a:1,b:2"
	want.Executor = config.Executor{Pool: policy.DefaultPool, Slots: 3, Memory: 1 << 30}
	want.Catalogs = catalogs{
		"lake": {"type": "sql", "uri": "sqlite:////data/catalog.db", "s3.access-key-id": "007", "s3.path-style-access": "true"},
		"prod": {"type": "rest", "uri": "https://example.com/api", "s3.access-key-id": "007", "s3.path-style-access": "true"},
	}
	want.Policies = []policy.Rule{{Match: "prod", Settings: policy.Settings{
		"mode": "off", "compact.min-input-files": "2", "compact.partial-progress.enabled": "false",
	}, Place: "serac.yaml, line 17", KeyPlaces: map[string]string{
		"mode": "serac.yaml, line 18", "compact.min-input-files": "serac.yaml, line 19", "compact.partial-progress.enabled": "serac.yaml, line 19",
	}}}

	for _, content := range []string{everySection, "\uFEFF" + strings.ReplaceAll(everySection, "\n", "\r\n"), "---" + everySection + "---\n"} {
		loaded, err := load(t, content)
		require.NoError(t, err)
		require.Equal(t, want, loaded)
	}
}

func TestAnEmptyFileGivesTheDefaults(t *testing.T) {
	isolate(t)
	for _, content := range []string{"", "# nothing yet\n", "catalog:\npolicies:\n"} {
		loaded, err := load(t, content)
		require.NoError(t, err)
		require.Equal(t, config.Default(), loaded)
	}
}

func TestMistakesNameTheLineAndNeverASecret(t *testing.T) {
	isolate(t)
	for content, message := range map[string]string{
		"\ncatalogs: {}":                `line 2: unknown key "catalogs"; the nearest is "catalog"`,
		"scan:\n  intervall: 1m":        `line 2: unknown key "scan.intervall"; the nearest is "scan.interval"`,
		"scan: {interval: 60}":          `line 1: scan.interval: "60" is not a duration`,
		"scan: {interval: }":            `line 1: scan.interval: "" is not a duration`,
		"switches.catalogs.a.delet: on": `the nearest is "switches.catalogs.a.delete"`,
		"switches.catalogs.a: on":       `the nearest is "switches.catalogs.a.delete"`,
		"switches.catalogs.a.delete: 2": `line 1: switches.catalogs.a.delete: "2" is not true or false`,
		"catalog: {prod: {type: rest}}\nswitches.catalogs.prd.execute: off": `names no configured catalog; the nearest is "prod"`,
		"executor: {slots: 0}": `line 1: executor.slots: "0" is not a whole number`,
		"policies:\n- match: a\n  compact: {min_input_files: 2}":     `line 3: unknown key "compact.min_input_files"; the nearest is "compact.min-input-files"`,
		"policies:\n- match: a\n  compact:\n    target-file-size: x": `line 4: compact.target-file-size: "x" is not a size`,
		"policies:\n- mode: off":                                     `line 2: the policy has no "match"`,
		"policies:\n- match: [a, b]":                                 `line 2: match takes one value`,
		"policies: {match: a}":                                       `line 1: "policies" must be a list`,
		"scan: {}\nscan: {}":                                         `line 2: mapping key "scan" already defined at line 1`,
		"scan: {}\n---\nnats: {}":                                    `line 2: a second document`,
		"catalog: {a: {uri: '${SERAC_TEST_UNSET}'}}":                 `line 1: the environment variable SERAC_TEST_UNSET is not set`,
		"catalog:\n  uri: postgresql://u:hunter2@db":                 `line 2: each entry under "catalog" must be a name`,
		"catalog: {a: {uri: 'oracle://u:hunter2@db'}}":               `catalog "a" has no type`,
		"catalog: {a: {token: *hunter2}}":                            `a value starts with *`,
		"catalog:\n  a:\n    token: !hunter2":                        `line 3: the value of token starts with !`,
		"catalog: {a: {token: !!int hunter2}}":                       `is not valid YAML`,
		"catalog: {a: {token: {{hunter2}}}}":                         `is not valid YAML`,
		"scheduler: {address: 'postgres://u:hunter2@db'}":            `line 1: scheduler.address: the value is not a host and port`,
		"scheduler: {database:postgres://u:hunter2@db}":              `line 1: scheduler.database needs a space after its colon`,
	} {
		_, err := load(t, content)
		require.ErrorContains(t, err, message, content)
		require.NotContains(t, err.Error(), "hunter2")
		require.Equal(t, fault.Usage, fault.ClassOf(err))
	}
}

func TestAVariableExpandsToTextAndNeverToYAML(t *testing.T) {
	isolate(t)
	t.Setenv("TOKEN", "a: {b} # ${c}\n")
	loaded, err := load(t, "catalog:\n  a:\n    uri: http://a\n    token: <${TOKEN}>\n    literal: $${TOKEN} $TOKEN")
	require.NoError(t, err)
	require.Equal(t, "<a: {b} # ${c}\n>", loaded.Catalogs["a"]["token"])
	require.Equal(t, "${TOKEN} $TOKEN", loaded.Catalogs["a"]["literal"])
}

func TestOptionsOutrankTheEnvironmentWhichOutranksTheFile(t *testing.T) {
	home := isolate(t)
	t.Setenv("SERAC_CONFIG", write(t, home, "serac.yaml", everySection))
	t.Setenv("SERAC_STATE_DIR", "/from/environment")
	t.Setenv("SERAC_SCAN_INTERVAL", "7d")
	t.Setenv("SERAC_SCHEDULER_PORT", "tcp://made.by.kubernetes:8471")
	t.Setenv("PYICEBERG_CATALOG__LAKE__URI", "sqlite:///environment.db")

	loaded, err := config.Load(config.Options{StateDir: "/from/flag", CatalogURI: "lake=sqlite:///flag.db"})
	require.NoError(t, err)
	require.Equal(t, "/from/flag", loaded.StateDir)
	require.Equal(t, "sqlite:///flag.db", loaded.Catalogs["lake"]["uri"])
	require.Equal(t, 7*24*time.Hour, loaded.Scan.Interval)
	require.Equal(t, 3, loaded.Executor.Slots)

	t.Setenv("SERAC_SWITCHES__EXECUTE", "maybe")
	_, err = config.Load(config.Options{})
	require.ErrorContains(t, err, `SERAC_SWITCHES__EXECUTE: "maybe" is not true or false`)
}

func TestPyIcebergsSettingsAreFoundAsItFindsThem(t *testing.T) {
	home := isolate(t)
	found := func() catalogs {
		loaded, err := config.Load(config.Options{})
		require.NoError(t, err)
		return loaded.Catalogs
	}
	write(t, ".", ".pyiceberg.yaml", "catalog: {here: {uri: 'thrift://a'}}")
	require.Equal(t, catalogs{"here": {"type": "hive", "uri": "thrift://a"}}, found())

	write(t, home, ".pyiceberg.yaml", "some-future-key: 1\ncatalog: {Home: {uri: 'http://a', token: '${kept}'}}")
	require.Equal(t, catalogs{"Home": {"type": "rest", "uri": "http://a", "token": "${kept}"}}, found())

	t.Setenv("PYICEBERG_HOME", filepath.Dir(write(t, t.TempDir(), ".pyiceberg.yaml", "catalog: {First: {uri: 'http://b'}}")))
	t.Setenv("PYICEBERG_CATALOG__FIRST__S3__ACCESS_KEY_ID", "Key")
	t.Setenv("PYICEBERG_CATALOG__MY_LAKE__URI", "postgresql+psycopg2://db")
	require.Equal(t, catalogs{
		"First":   {"type": "rest", "uri": "http://b", "s3.access-key-id": "Key"},
		"my-lake": {"type": "sql", "uri": "postgresql+psycopg2://db"},
	}, found())
}

func TestCatalogsTypeFollowsFromItsURIOrJavasName(t *testing.T) {
	home := isolate(t)
	for properties, kind := range map[string]string{
		"uri: 'mysql+pymysql://db/lake'":                        "sql",
		"uri: 'jdbc:mariadb://db/lake'":                         "sql",
		"type: JDBC":                                            "sql",
		"catalog-impl: org.apache.iceberg.aws.glue.GlueCatalog": "glue",
	} {
		write(t, home, ".pyiceberg.yaml", "catalog: {a: {"+properties+"}}")
		loaded, err := config.Load(config.Options{})
		require.NoError(t, err)
		require.Equal(t, kind, loaded.Catalogs["a"]["type"], properties)
	}
}

func TestPyIcebergsSettingsNeverAddToCatalogsThatWereGiven(t *testing.T) {
	write(t, isolate(t), ".pyiceberg.yaml", "catalog: {prod: {uri: 'http://prod'}}")
	t.Setenv("PYICEBERG_CATALOG__OTHER__URI", "http://other")
	t.Setenv("PYICEBERG_CATALOG__DEFAULT__TOKEN", "t")

	loaded, err := config.Load(config.Options{CatalogURI: "http://test?a=b"})
	require.NoError(t, err)
	require.Equal(t, catalogs{"default": {"type": "rest", "uri": "http://test?a=b", "token": "t"}}, loaded.Catalogs)
}

func TestPoliciesInPyIcebergsFileAreNotPassedOver(t *testing.T) {
	write(t, isolate(t), ".pyiceberg.yaml", "catalog: {prod: {uri: 'http://prod'}}\npolicies: [{match: prod, mode: off}]")
	_, err := config.Load(config.Options{})
	require.ErrorContains(t, err, `line 2: "policies" is Serac's key`)

	write(t, isolate(t), ".pyiceberg.yaml", "switches.delete: false")
	_, err = config.Load(config.Options{})
	require.ErrorContains(t, err, `"switches.delete" is Serac's key`)
}

func TestACatalogThatReadsAsAnothersNamespaceIsRefused(t *testing.T) {
	_, err := load(t, `catalog: {prod: {uri: "sqlite:///a"}, prod.eu: {uri: "sqlite:///b"}}`)
	require.ErrorContains(t, err, `"prod.eu" reads as a namespace`)
	_, err = load(t, `catalog: {prod: {uri: "sqlite:///a"}, prod2.eu: {uri: "sqlite:///b"}}`)
	require.NoError(t, err)
}
