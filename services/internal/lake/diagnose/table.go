package diagnose

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/platform/diagnosis"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

var errEnough = errors.New("one file is enough")

func (t Tests) table(ctx context.Context, source catalog.Catalog, catalogName string, name catalog.Name) []*seracv1.Diagnosis {
	report := &diagnosis.Report{Subject: "table " + policy.TableName(catalogName, name.Namespace, name.Table)}
	var table *catalog.Table
	loaded := report.Try(ctx, "load", "Grant the right to load the table, and to read its metadata files.", func(ctx context.Context) (_ string, err error) {
		if table, err = source.Load(ctx, name); err != nil {
			return "", err
		}
		return fmt.Sprintf("format version %d, at %s", table.Metadata.Version(), table.Metadata.Location()), nil
	})
	if !loaded {
		return report.Results
	}
	report.Try(ctx, "read", "Grant the right to read the table's files, and check the store's endpoint and region. If one is missing, run `serac check`.",
		func(ctx context.Context) (string, error) { return readOneFile(ctx, table) })
	if !table.Limits.OwnsFiles {
		report.Try(ctx, "list files", "Grant the right to list the table's location. Without it, orphans cannot be found.",
			func(ctx context.Context) (string, error) { return listOneFile(ctx, table) })
	}
	if t.Write && !table.Limits.ReadOnly {
		probeStorage(ctx, report, table)
		probeCommit(ctx, report, source, table)
	}
	return report.Results
}

// readOneFile follows the metadata down to a data file, which may have other grants and another key than manifests do.
func readOneFile(ctx context.Context, table *catalog.Table) (string, error) {
	snapshot := table.Metadata.CurrentSnapshot()
	if snapshot == nil {
		return "the table has no snapshot yet", nil
	}
	reader := reach.NewReader(table.Store, table.Metadata)
	manifests, err := reader.List(ctx, snapshot)
	if err != nil {
		return "", err
	}
	for _, manifest := range manifests {
		var location string
		if err := reader.Entries(ctx, manifest, func(file reach.File) { location = file.Location }); err != nil {
			return "", err
		}
		if location != "" {
			return "a manifest and a file that it names", readFirstByte(ctx, table.Store, location)
		}
	}
	return "the manifests, which name no file", nil
}

func readFirstByte(ctx context.Context, store storage.Store, location string) error {
	file, err := store.Open(ctx, location)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.ReadFull(io.NewSectionReader(file, 0, 1), make([]byte, 1))
	return err
}

func listOneFile(ctx context.Context, table *catalog.Table) (string, error) {
	directory := strings.TrimRight(table.Metadata.Location(), "/") + "/"
	err := table.Store.List(ctx, directory, func(storage.Entry) error { return errEnough })
	if errors.Is(err, errEnough) {
		err = nil
	}
	return "the table's location", err
}
