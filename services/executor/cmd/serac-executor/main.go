// Command serac-executor is the executor service of a fleet.
package main

import (
	"github.com/serac-lakehouse/serac/services/executor"
	"github.com/serac-lakehouse/serac/services/internal/platform/shell"
)

func main() {
	shell.Main("executor", executor.New)
}
