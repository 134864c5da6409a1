// Command serac-scheduler runs one replica of the scheduler.
package main

import (
	"github.com/serac-lakehouse/serac/services/internal/platform/shell"
	"github.com/serac-lakehouse/serac/services/scheduler"
)

func main() { shell.Main("scheduler", scheduler.New) }
