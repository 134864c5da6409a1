package config

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

type setter func(value string) error

// setters lists every key that takes one value and has a fixed name.
func (c *Config) setters() map[string]setter {
	setters := map[string]setter{
		"state-dir":               into(&c.StateDir, parsePath),
		"switches.execute":        into(&c.Switches.Execute, policy.ParseFlag),
		"switches.delete":         into(&c.Switches.Delete, policy.ParseFlag),
		"scan.interval":           into(&c.Scan.Interval, parseDuration),
		"scan.lakekeeper-subject": into(&c.Scan.LakekeeperSubject, parseText),
		"scheduler.address":       into(&c.Scheduler.Address, parseAddress),
		"scheduler.database":      into(&c.Scheduler.Database, parsePath),
		"scheduler.lease":         into(&c.Scheduler.Lease, parseDuration),
		"scanner.address":         into(&c.Scanner.Address, parseAddress),
		"telemetry.address":       into(&c.Telemetry.Address, parseAddress),
		"telemetry.database":      into(&c.Telemetry.Database, parsePath),
		aliasesKey:                c.Telemetry.addAliases,
		"executor.slots":          into(&c.Executor.Slots, policy.ParseCount),
		"executor.memory":         into(&c.Executor.Memory, policy.ParseSize),
		"executor.scratch-dir":    into(&c.Executor.ScratchDir, parsePath),
		"executor.scratch-size":   into(&c.Executor.ScratchSize, policy.ParseSize),
		"executor.pool":           into(&c.Executor.Pool, policy.ParseLabel),
	}
	maps.Copy(setters, c.NATS.setters())
	maps.Copy(setters, c.Limits.setters())
	maps.Copy(setters, c.Access.setters())
	maps.Copy(setters, c.Prices.setters())
	return setters
}

// applyEnvironment lets SERAC_SCAN_INTERVAL set scan.interval, and so on. Other SERAC_ variables are no error,
// since Kubernetes makes some for any service of that name.
func (c *Config) applyEnvironment() error {
	byVariable := map[string]setter{}
	for key, set := range c.setters() {
		byVariable["SERAC_"+strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(key))] = set
	}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		// PyIceberg's users part sections with two underscores.
		if set := byVariable[strings.ReplaceAll(name, "__", "_")]; set != nil && value != "" {
			if err := set(value); err != nil {
				return fault.New(fault.Usage, "%s: %w", name, err)
			}
		}
	}
	return nil
}

func into[T any](target *T, parse func(string) (T, error)) setter {
	return func(value string) (err error) {
		*target, err = parse(strings.TrimSpace(value))
		return err
	}
}

func parseText(value string) (string, error) {
	if value == "" {
		return "", errors.New("the value is empty")
	}
	return value, nil
}

func parsePath(value string) (string, error) { return parseText(expandHome(value)) }

// expandHome does what a shell would have done, had the path not been in a file or after an equals sign.
func expandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return home + path[1:]
	}
	return path
}

// parseAddress admits a list of replicas. It does not quote the value, which may be a URL with a password that was put under the wrong key.
func parseAddress(value string) (string, error) {
	for replica := range strings.SplitSeq(value, ",") {
		_, port, splitErr := net.SplitHostPort(strings.TrimSpace(replica))
		if _, portErr := strconv.ParseUint(port, 10, 16); splitErr != nil || portErr != nil {
			return "", errors.New("the value is not a host and port, such as 127.0.0.1:8471")
		}
	}
	return value, nil
}

// parseDuration refuses zero, which a policy allows and no interval or lease can be.
func parseDuration(value string) (time.Duration, error) {
	duration, err := policy.ParseDuration(value)
	if err != nil || duration == 0 {
		return 0, fmt.Errorf("%q is not a duration above zero, such as 30s, 10m, 12h or 7d", value)
	}
	return duration, nil
}
