// Package config reads Serac's one configuration file and the environment variables that override it.
// It checks keys and values, and opens nothing that they name.
package config

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// Config is everything that any service can be told.
type Config struct {
	StateDir string
	// Catalogs holds each catalog's PyIceberg properties, by name. "type" is always set, in lower case, and a flag is "true" or "false".
	Catalogs  map[string]map[string]string
	Policies  []policy.Rule
	Switches  Switches
	Limits    Limits
	Access    Access
	Prices    Prices
	Webhooks  []Webhook
	Scan      Scan
	NATS      NATS
	Scheduler Scheduler
	Scanner   Scanner
	Telemetry Telemetry
	Executor  Executor
}

// Switches say whether Serac may change tables, and whether it may delete files.
type Switches struct {
	Execute bool
	Delete  bool
	// Catalogs holds the values that catalogs have of their own.
	Catalogs map[CatalogSwitch]bool
}

// CatalogSwitch names one catalog's "execute" or "delete".
type CatalogSwitch struct {
	Catalog, Name string
}

// Scan says how often catalogs are looked at.
type Scan struct {
	Interval time.Duration
	// LakekeeperSubject is where Lakekeeper publishes its CloudEvents on a fleet's NATS, if it does.
	LakekeeperSubject string
}

// Scheduler configures the scheduler, and tells the other services where it is.
type Scheduler struct {
	Address string
	// Database is a URL. Empty means SQLite in the state directory.
	Database string
	Lease    time.Duration
}

// Scanner says where the scanner listens.
type Scanner struct {
	Address string
}

// Telemetry configures the telemetry service.
type Telemetry struct {
	Address string
	// Database is a URL. Empty means SQLite in the state directory.
	Database string
	Sources  []Source
	// CatalogAliases maps engines' names for catalogs, in lower case, to ours.
	CatalogAliases map[string]string
}

// Executor bounds the work of one executor.
type Executor struct {
	Pool  string
	Slots int
	// Memory is the budget in bytes that all of an executor's tasks share. Zero leaves it to the executor.
	Memory int64
	// ScratchDir is where tasks spill. Empty means a folder in the state directory.
	ScratchDir string
	// ScratchSize is how many bytes all tasks may spill together. Zero leaves it to the executor.
	ScratchSize int64
}

// Options are the command-line flags that bear on configuration. Each outranks the environment and the file.
type Options struct {
	File     string
	StateDir string
	// CatalogURI is "URI" or "NAME=URI".
	CatalogURI string
}

// Default returns the configuration of a Serac that has been told nothing.
func Default() Config {
	return Config{
		StateDir:  defaultStateDir(),
		Catalogs:  map[string]map[string]string{},
		Switches:  Switches{Execute: true},
		Limits:    defaultLimits(),
		Scan:      Scan{Interval: time.Minute},
		NATS:      NATS{URL: "nats://127.0.0.1:4222", Replicas: 1},
		Scheduler: Scheduler{Address: "127.0.0.1:8471", Lease: 30 * time.Second},
		Scanner:   Scanner{Address: "127.0.0.1:8472"},
		Telemetry: Telemetry{Address: "127.0.0.1:8473"},
		Executor:  Executor{Pool: policy.DefaultPool, Slots: runtime.GOMAXPROCS(0)},
	}
}

func defaultStateDir() string {
	home, _ := os.UserHomeDir() // Without a home, the directory lands under the working one.
	return filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(home, ".local", "state")), "serac")
}

// Load builds the configuration from the defaults, the file, the environment and the options, in rising order.
// Every error is a fault.Usage, and none quotes a value that could be a secret.
func Load(options Options) (Config, error) {
	config := Default()
	if path := cmp.Or(options.File, os.Getenv("SERAC_CONFIG")); path != "" {
		if err := (file{path: expandHome(path)}).readInto(&config); err != nil {
			return Config{}, err
		}
	}
	if err := config.completeCatalogs(options.CatalogURI); err != nil {
		return Config{}, err
	}
	if err := config.checkCatalogNames(); err != nil {
		return Config{}, err
	}
	if err := config.applyEnvironment(); err != nil {
		return Config{}, err
	}
	if err := config.NATS.check(); err != nil {
		return Config{}, err
	}
	config.StateDir = cmp.Or(expandHome(options.StateDir), config.StateDir)
	return config, nil
}
