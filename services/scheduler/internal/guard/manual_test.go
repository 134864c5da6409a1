package guard

import (
	"path"
	"strings"
	"testing"

	"github.com/serac-lakehouse/serac/services/internal/manualtest"
	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
)

func TestTheManualGivesTheRoleOfEveryPublicRPC(t *testing.T) {
	sometimesAdmin := map[string]bool{}
	for _, expectation := range expectations {
		if expectation.roles == admins {
			sometimesAdmin[expectation.method] = true
		}
	}
	var actual []string
	for method, rule := range rules {
		role := string(rule.role)
		if sometimesAdmin[path.Base(method)] && rule.role != auth.Admin {
			role += " or admin"
		}
		if strings.HasPrefix(method, "/serac.v1.") {
			actual = append(actual, path.Base(method)+": "+role)
		}
	}
	var documented []manualtest.Passage
	for _, row := range manualtest.Read(t, "docs/api.md").Rows("RPC") {
		documented = append(documented, manualtest.Passage{Place: row.Place, Text: row.Cells["RPC"].Text + ": " + row.Cells["Role"].Text})
	}
	manualtest.Agree(t, documented, actual, "the RPC and Role columns of docs/api.md")
}
