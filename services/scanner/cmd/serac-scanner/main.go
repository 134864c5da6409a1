// Command serac-scanner is the scanner service of a fleet.
package main

import (
	"github.com/serac-lakehouse/serac/services/internal/platform/shell"
	"github.com/serac-lakehouse/serac/services/scanner"
)

func main() {
	shell.Main("scanner", scanner.New)
}
