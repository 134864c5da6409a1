package ownership

import (
	"context"
	"strings"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// foreignLogs are where other table formats keep their metadata. UniForm, XTable and a migration in place all leave
// two formats over one set of data files, and Iceberg's metadata does not say which the other needs.
var foreignLogs = []struct{ format, directory string }{{"Delta", "_delta_log/"}, {"Hudi", ".hoodie/"}}

// CheckFormat refuses a file that was listed under the root, if it is the metadata of a table in another format.
func (r Root) CheckFormat(location string) error {
	for _, log := range foreignLogs {
		if strings.Contains(location[len(r.Location)-1:], "/"+log.directory) {
			return fault.New(fault.Failed, "%s is the metadata of a %s table, which shares this table's location", strings.ToValidUTF8(location, "\uFFFD"), log.format).
				WithRemedy("If nothing reads that table any more, move its %s away.", log.directory)
		}
	}
	return nil
}

func checkFormats(ctx context.Context, table *catalog.Table) error {
	root := RootAt(table.Metadata.Location())
	for _, log := range foreignLogs {
		err := table.Store.List(ctx, root.Location+log.directory, func(entry storage.Entry) error { return root.CheckFormat(entry.Location()) })
		if err != nil {
			return err
		}
	}
	return nil
}
