// Command serac finds unhealthy Iceberg tables and maintains them.
package main

import (
	"os"

	"github.com/serac-lakehouse/serac/services/cli/internal/command"
	_ "github.com/serac-lakehouse/serac/services/cli/internal/heapfloor"
)

func main() {
	os.Exit(command.Execute(os.Args[1:]))
}
