// Command serac-telemetry is the telemetry service of a fleet.
package main

import (
	"github.com/serac-lakehouse/serac/services/internal/platform/shell"
	"github.com/serac-lakehouse/serac/services/telemetry"
)

func main() {
	shell.Main("telemetry", telemetry.New)
}
