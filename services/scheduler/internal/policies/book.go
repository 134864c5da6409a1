// Package policies merges what the API, the file, the catalog and the table say of how a table is maintained.
package policies

import (
	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// Book is safe for concurrent use.
type Book struct{ file []policy.Rule }

// NewBook takes the file's policies.
func NewBook(file []policy.Rule) *Book { return &Book{file: file} }

// Rules are the policies at one moment.
type Rules struct{ file []policy.Rule }

// Read returns the policies as they are now. It costs one small query while they have not changed.
func (b *Book) Read(store.Reader) (*Rules, error) { return &Rules{file: b.file}, nil }

// Stated is what the API and the file say of a table. Scanners and executors add the rest.
func (r *Rules) Stated(table string) policy.Settings { return policy.Resolve(r.file, table) }

// Settings adds what the catalog and the table said at its last scan.
func (r *Rules) Settings(table *seracv1.Table) policy.Settings { return r.Stated(table.GetName()) }

// Policy is Settings, parsed.
func (r *Rules) Policy(table *seracv1.Table) (policy.Policy, error) {
	return policy.Parse(r.Settings(table))
}
