// Package scan answers one request for a table's health.
package scan

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/health"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const (
	instrumentation = "serac/scanner"
	cachedFiles     = 100_000
	// scoringVersion is part of each fingerprint. Raise it when the same table would get another health.
	scoringVersion = 2
)

// Catalogs finds a catalog by name.
type Catalogs interface {
	Catalog(ctx context.Context, name string) (catalog.Catalog, error)
}

// Scanner measures tables.
type Scanner struct {
	catalogs  Catalogs
	now       func() time.Time
	manifests *inventory.Cache
	scans     metric.Int64Counter
}

// New returns a scanner that reads the time from now.
func New(catalogs Catalogs, now func() time.Time) (*Scanner, error) {
	scans, err := otel.Meter(instrumentation).Int64Counter("serac.scans", metric.WithDescription("Table scans, by outcome."))
	return &Scanner{catalogs: catalogs, now: now, manifests: inventory.NewCache(cachedFiles), scans: scans}, err
}

// Scan never fails: whatever is wrong with one table is that table's result.
func (s *Scanner) Scan(ctx context.Context, request *workerv1.ScanRequest) *workerv1.ScanResult {
	ctx, span := otel.Tracer(instrumentation).Start(ctx, "scan")
	defer span.End()
	result := &workerv1.ScanResult{TableId: request.GetTableId(), Sequence: request.GetSequence()}
	outcome := "measured"
	if err := fault.Guard(func() error { return s.scan(ctx, request, result) }); err != nil {
		span.RecordError(err)
		outcome, result.Problem = "failed", &seracv1.Problem{Message: fault.Message(err), Remedy: fault.RemedyOf(err)}
	} else if result.GetFingerprint() == request.GetFingerprint() {
		outcome = "unchanged"
	}
	s.scans.Add(ctx, 1, metric.WithAttributes(attribute.String("outcome", outcome)))
	return result
}

func (s *Scanner) scan(ctx context.Context, request *workerv1.ScanRequest, result *workerv1.ScanResult) error {
	rules, err := policy.Parse(request.GetPolicy())
	if err != nil {
		return err
	}
	source, err := s.catalogs.Catalog(ctx, request.GetTable().GetCatalog())
	if err != nil {
		return err
	}
	table, err := source.Load(ctx, catalog.Name{Namespace: request.GetTable().GetNamespace(), Table: request.GetTable().GetName()})
	if result.Gone = fault.Is(err, fault.NotFound); result.GetGone() {
		return nil
	}
	if err != nil {
		return err
	}
	now := s.now()
	current := fingerprint(table, rules, now)
	var previous *seracv1.Health
	if current == request.GetFingerprint() {
		previous = request.GetHealth()
	}
	if result.Health, err = s.measure(ctx, table, rules, previous, now); err != nil {
		return err
	}
	if leftovers := request.GetLeftovers(); leftovers.GetSnapshotId() == result.GetHealth().GetSnapshotId() {
		for _, step := range leftovers.GetSteps() {
			health.Excuse(result.GetHealth(), step.GetStep(), step.GetSkips())
		}
	}
	result.Uuid, result.Location = table.Metadata.TableUUID().String(), table.Metadata.Location()
	result.FormatVersion, result.Fingerprint = int32(table.Metadata.Version()), current
	return nil
}

func (s *Scanner) measure(ctx context.Context, table *catalog.Table, rules policy.Policy, previous *seracv1.Health, now time.Time) (*seracv1.Health, error) {
	head, err := inventory.Head(table.Metadata, rules.Branch)
	if err != nil {
		return nil, err
	}
	if previous != nil {
		return health.Refresh(previous, table, head, rules, now), nil
	}
	inv, err := inventory.Load(ctx, table, rules.Branch, s.manifests)
	if fault.Is(err, fault.Unsupported) {
		return health.Uninterpreted(table, head, rules, err, now), nil
	}
	if err != nil {
		return nil, err
	}
	return health.Measure(ctx, inv, rules, now)
}

// fingerprint changes whenever the findings that come from manifests could.
func fingerprint(table *catalog.Table, rules policy.Policy, now time.Time) string {
	var hour int64
	if rules.Compact.Where != "" { // It may mention the current time.
		hour = now.Truncate(time.Hour).Unix()
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%d %s %d %#v %d",
		scoringVersion, table.MetadataLocation, table.Metadata.LastUpdatedMillis(), rules, hour)))
}
