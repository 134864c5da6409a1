// Package directory knows our tables: their names from the scheduler, and their schemas from the scanner.
package directory

import (
	"strings"

	"github.com/apache/iceberg-go"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// Table is one of our tables.
type Table struct {
	Name     string
	Identity *seracv1.TableIdentity
	Schema   *iceberg.Schema
	// Settings are what scanner requests take. Policy adds what the catalog and the table say.
	Settings policy.Settings
	Policy   policy.Policy
}

// Key stays the same when a table is renamed, and changes when it is dropped and created again.
func (t Table) Key() string { return KeyOf(t.Identity) }

// KeyOf is a table's Key. A table of format version 1 may have no UUID, and then has only its name.
func KeyOf(table *seracv1.TableIdentity) string {
	if strings.Trim(table.GetUuid(), "0-") == "" {
		return policy.NameOf(table)
	}
	return table.GetCatalog() + "/" + table.GetUuid()
}
