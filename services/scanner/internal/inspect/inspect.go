// Package inspect serves the calls that look at a table's files, and not only at its metadata.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/check"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const checkAttempts = 3

// Catalogs finds a catalog by name.
type Catalogs interface {
	Catalog(ctx context.Context, name string) (catalog.Catalog, error)
}

// Inspector implements its part of the scanner's gRPC service.
type Inspector struct {
	catalogs Catalogs
	// inventories keeps people who browse large tables from taking the memory that scans need.
	inventories *semaphore.Weighted
}

// New serves the given catalogs.
func New(catalogs Catalogs) *Inspector {
	return &Inspector{catalogs: catalogs, inventories: semaphore.NewWeighted(2)}
}

// CheckFiles implements the RPC, for the table that now has the name.
func (i *Inspector) CheckFiles(ctx context.Context, request *workerv1.CheckFilesRequest) (*workerv1.CheckFilesResponse, error) {
	identity := request.GetTable()
	name := policy.NameOf(identity)
	source, err := i.catalogs.Catalog(ctx, identity.GetCatalog())
	if err != nil {
		return nil, err
	}
	result, err := checkSettled(ctx, source, catalog.Name{Namespace: identity.GetNamespace(), Table: identity.GetName()}, request.GetDeep())
	if err != nil {
		return nil, fmt.Errorf("check %s: %w", name, err)
	}
	result.Table = name
	return &workerv1.CheckFilesResponse{Result: result}, nil
}

// checkSettled repeats a check whose damage may be only the files of snapshots that were expired while it ran.
// A busy table never holds still, but a file that is still named after it was seen damaged is damage for certain.
func checkSettled(ctx context.Context, source catalog.Catalog, name catalog.Name, deep bool) (*seracv1.CheckTableResponse, error) {
	table, err := source.Load(ctx, name)
	if err != nil {
		return nil, err
	}
	var seen map[string]bool
	for attempt := 1; ; attempt++ {
		result, err := check.Table(ctx, table, deep)
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // The metadata file itself may have been superseded and removed.
			return nil, err
		}
		damage := result.GetDamage()
		if err == nil && !slices.ContainsFunc(damage, func(file *seracv1.Damage) bool { return !seen[file.GetLocation()] }) {
			return result, nil
		}
		fresh, loadErr := source.Load(ctx, name)
		switch {
		case loadErr != nil:
			return nil, loadErr
		case fresh.MetadataLocation == table.MetadataLocation && fresh.Metadata.LastUpdatedMillis() == table.Metadata.LastUpdatedMillis():
			return result, err
		case attempt < checkAttempts:
		case slices.ContainsFunc(damage, func(file *seracv1.Damage) bool { return seen[file.GetLocation()] }):
			return result, nil
		default:
			return nil, fault.New(fault.Transient, "the table changed and lost files during each of %d checks", checkAttempts).
				WithRemedy("Check it again once its snapshots are not being expired.")
		}
		table, seen = fresh, map[string]bool{}
		for _, file := range damage {
			seen[file.GetLocation()] = true
		}
	}
}

// MeasureLocation implements the RPC.
func (i *Inspector) MeasureLocation(ctx context.Context, request *workerv1.MeasureLocationRequest) (*workerv1.MeasureLocationResponse, error) {
	directory := strings.TrimRight(request.GetLocation(), "/")
	if directory == "" || strings.HasSuffix(directory, ":") {
		return nil, fault.New(fault.Usage, "%q is not a table's location", request.GetLocation())
	}
	source, err := i.catalogs.Catalog(ctx, request.GetCatalog())
	if err != nil {
		return nil, err
	}
	var files, bytes atomic.Int64
	err = source.Store().List(ctx, directory+"/", func(entry storage.Entry) error {
		// Hadoop's checksums come and go with their files.
		if name := path.Base(entry.Location()); strings.HasPrefix(name, ".") && strings.HasSuffix(name, ".crc") {
			return nil
		}
		info, err := entry.Info()
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		files.Add(1)
		bytes.Add(info.Size)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &workerv1.MeasureLocationResponse{Files: files.Load(), Bytes: bytes.Load()}, nil
}
