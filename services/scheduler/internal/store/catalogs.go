package store

import (
	"database/sql"

	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb"
)

// Catalogs returns every catalog that has been listed, by name, with the problem of its last listing if it had one.
func (r Reader) Catalogs() ([]*seracv1.CatalogProblem, error) {
	return all(r, func(rows *sql.Rows) (catalog *seracv1.CatalogProblem, err error) {
		catalog = &seracv1.CatalogProblem{}
		var problem []byte
		if err = rows.Scan(&catalog.Catalog, &problem); err == nil && len(problem) > 0 {
			catalog.Problem, err = decode[seracv1.Problem](problem)
		}
		return catalog, err
	}, `SELECT name, problem FROM catalogs ORDER BY name`)
}

// SaveCatalog records how a listing went. The problem is nil after a complete one.
func (tx Tx) SaveCatalog(name string, problem *seracv1.Problem) error {
	encoded, err := proto.Marshal(problem)
	if err != nil {
		return err
	}
	return tx.exec(`INSERT INTO catalogs (name, problem) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET problem = excluded.problem`, name, encoded)
}

// WasListed reports whether a catalog has ever been listed in full.
func (r Reader) WasListed(name string) (bool, error) {
	return first(r, sqldb.Column[bool], `SELECT listed FROM catalogs WHERE name = $1`, name)
}

// MarkListed records that a catalog has been listed in full.
func (tx Tx) MarkListed(name string) error {
	return tx.exec(`UPDATE catalogs SET listed = TRUE WHERE name = $1`, name)
}

// DeleteCatalog forgets a catalog and its tables. Their runs stay, and so does what was set aside.
func (tx Tx) DeleteCatalog(name string) error {
	if err := tx.exec(`DELETE FROM catalogs WHERE name = $1`, name); err != nil {
		return err
	}
	return tx.exec(`DELETE FROM tables WHERE catalog = $1`, name)
}
