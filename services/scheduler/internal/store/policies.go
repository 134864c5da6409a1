package store

import (
	"math/rand/v2"
	"time"

	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb"
)

// PolicyRevision returns a number that changes whenever a policy does.
func (r Reader) PolicyRevision() (int64, error) {
	return first(r, sqldb.Column[int64], `SELECT revision FROM policy_revision`)
}

// Policies returns the API's policies, in the order of their saving.
func (r Reader) Policies() ([]*seracv1.Policy, error) {
	return all(r, scanMessage[seracv1.Policy], `SELECT view FROM policies ORDER BY ordinal`)
}

// RevisePolicies holds the policies until the transaction ends, and must come before any change to them.
// The revision is random, so that one that was read and then rolled back never stands for other policies.
func (tx Tx) RevisePolicies() error {
	return tx.exec(`UPDATE policy_revision SET revision = $1`, rand.Int64())
}

// SavePolicies replaces any policies that have the same matches.
func (tx Tx) SavePolicies(policies []*seracv1.Policy) error {
	last, err := first(tx.Reader, sqldb.Column[int64], `SELECT COALESCE(MAX(ordinal), 0) FROM policies`)
	if err != nil {
		return err
	}
	rows := make([][]any, len(policies))
	for i, policy := range policies {
		view, err := proto.Marshal(policy)
		if err != nil {
			return err
		}
		rows[i] = []any{policy.Match, last + 1 + int64(i), view}
	}
	return tx.insert(`INSERT INTO policies (pattern, ordinal, view) VALUES %s
		ON CONFLICT (pattern) DO UPDATE SET ordinal = excluded.ordinal, view = excluded.view`, rows)
}

// DeletePolicy forgets the policy that has a match.
func (tx Tx) DeletePolicy(match string) error {
	return tx.exec(`DELETE FROM policies WHERE pattern = $1`, match)
}

// AllTableNames returns the name of every table, in order.
func (r Reader) AllTableNames() ([]string, error) {
	return all(r, sqldb.Column[string], `SELECT name FROM tables ORDER BY name`)
}

// MakeScanDue is MakeScansDue for one table, and not those in a namespace of the same name.
func (tx Tx) MakeScanDue(name string, now time.Time) error {
	return tx.exec(`UPDATE tables SET scan_due_time = $2, revision = revision + 1
		WHERE name = $1 AND (scan_due_time IS NULL OR scan_due_time > $2)`, name, instant(now))
}
