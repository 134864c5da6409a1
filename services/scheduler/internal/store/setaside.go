package store

import (
	"math"

	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// SetAside bars runs on a table, under this name or a later one, until Resume.
func (tx Tx) SetAside(table *seracv1.TableIdentity, why *seracv1.Problem) error {
	problem, err := proto.Marshal(why)
	if err != nil {
		return err
	}
	return tx.exec(`INSERT INTO set_aside (catalog, subject, problem) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
		table.GetCatalog(), SubjectOf(table), problem)
}

// WhySetAside returns nil for a table that is not set aside.
func (r Reader) WhySetAside(table *seracv1.TableIdentity) (*seracv1.Problem, error) {
	return first(r, scanMessage[seracv1.Problem], `SELECT problem FROM set_aside WHERE catalog = $1 AND subject = $2`,
		table.GetCatalog(), SubjectOf(table))
}

// TablesSetAside returns the matching tables that are set aside, dropped ones too.
func (r Reader) TablesSetAside(match policy.Match) (tables []*seracv1.TableIdentity, err error) {
	for table, err := range r.Tables(match, "") {
		if err != nil {
			return nil, err
		}
		if table.View.SetAside != nil {
			tables = append(tables, table.View.Identity)
		}
	}
	gone, err := r.DroppedTables(match.Prefix(), DroppedKey{}, math.MaxInt32)
	for _, dropped := range gone {
		if !match.Selects(dropped.View.Name) {
			continue
		}
		if why, err := r.WhySetAside(dropped.View.Identity); err != nil {
			return nil, err
		} else if why != nil {
			tables = append(tables, dropped.View.Identity)
		}
	}
	return tables, err
}

// Resume undoes SetAside.
func (tx Tx) Resume(table *seracv1.TableIdentity) error {
	return tx.exec(`DELETE FROM set_aside WHERE catalog = $1 AND subject IN ($2, $3)`, table.GetCatalog(), table.GetUuid(), policy.NameOf(table))
}
