// Command serac-executor is the executor service of a fleet.
package main

import (
	"github.com/serac-lakehouse/serac/services/internal/platform/shell"
	"github.com/serac-lakehouse/serac/services/executor"
)

func main() {
	shell.Main("executor", executor.New)
}
