// Package sample tells telemetry what it needs to simulate a table's layouts: the bounds of every file, and some rows.
package sample

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/iceberg-go"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"google.golang.org/protobuf/types/known/timestamppb"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/pkg/sortorder"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/partition"
	"github.com/serac-lakehouse/serac/services/internal/page/metrics"
	"github.com/serac-lakehouse/serac/services/internal/page/project"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/internal/query/sortkey"
)

const (
	concurrentTables = 2
	maxFields        = 64
	maxFiles         = 2_000_000
)

// Catalogs finds a catalog by name.
type Catalogs interface {
	Catalog(ctx context.Context, name string) (catalog.Catalog, error)
}

// Server implements SampleService.
type Server struct {
	workerv1.UnimplementedSampleServiceServer
	catalogs Catalogs
	turns    *semaphore.Weighted
}

// New serves the given catalogs.
func New(catalogs Catalogs) *Server {
	return &Server{catalogs: catalogs, turns: semaphore.NewWeighted(concurrentTables)}
}

// SampleTable implements the RPC, for the table that now has the name.
func (s *Server) SampleTable(request *workerv1.SampleTableRequest, stream workerv1.SampleService_SampleTableServer) error {
	if len(request.GetFieldIds()) > maxFields {
		return fault.New(fault.Usage, "at most %d columns can be sampled at once", maxFields)
	}
	if err := s.turns.Acquire(stream.Context(), 1); err != nil {
		return err
	}
	defer s.turns.Release(1)
	identity := request.GetTable()
	if err := (&sampler{request: request, stream: stream}).run(stream.Context(), s.catalogs); err != nil {
		return fmt.Errorf("sample %s: %w", policy.NameOf(identity), err)
	}
	return nil
}

// sampler answers one request.
type sampler struct {
	request *workerv1.SampleTableRequest
	sending sync.Mutex
	stream  workerv1.SampleService_SampleTableServer

	inv     *inventory.Inventory
	order   plan.Order
	rewrite rewrite
	fields  []int
	outline *workerv1.TableOutline
	// numbers has the partitions that were asked for.
	numbers map[partition.Key]int32
}

func (s *sampler) run(ctx context.Context, catalogs Catalogs) error {
	identity := s.request.GetTable()
	source, err := catalogs.Catalog(ctx, identity.GetCatalog())
	if err != nil {
		return err
	}
	table, err := source.Load(ctx, catalog.Name{Namespace: identity.GetNamespace(), Table: identity.GetName()})
	if err != nil {
		return err
	}
	whole, err := plan.PolicyOf(ctx, source, table, s.request.GetPolicy(), nil)
	if err != nil {
		return err
	}
	if err := s.describe(table, whole); err != nil {
		return err
	}
	err = s.send(&workerv1.SampleTableResponse{Part: &workerv1.SampleTableResponse_Outline{Outline: s.outline}})
	if err != nil || s.request.GetOutlineOnly() || s.outline.GetVersion() == s.request.GetKnownVersion() {
		return err
	}
	if s.inv, err = inventory.Load(ctx, table, cmp.Or(s.request.GetBranch(), whole.Branch), nil); err != nil {
		return err
	}
	if len(s.inv.Data) > maxFiles {
		return fault.New(fault.Unsupported, "it has %s, and layouts are simulated for at most %s",
			words.Count(len(s.inv.Data), "data file"), words.Count(maxFiles, "file")).WithRemedy("Compact it first.")
	}
	if s.rewrite, err = planRewrite(ctx, s.inv, whole.Compact); err != nil {
		return err
	}
	if err := s.send(&workerv1.SampleTableResponse{Part: &workerv1.SampleTableResponse_Obstacles{Obstacles: s.rewrite.obstacles}}); err != nil {
		return err
	}
	byPartition := inventory.ByPartition(s.inv.Data)
	keys, err := s.sendPartitions(byPartition)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.sendManifests(ctx) })
	if !s.request.GetWithoutRows() && len(s.fields) > 0 {
		group.Go(func() error { return s.sendRows(ctx, pickFiles(keys, byPartition)) })
	}
	return group.Wait()
}

func (s *sampler) send(response *workerv1.SampleTableResponse) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	return s.stream.Send(response)
}

func (s *sampler) describe(table *catalog.Table, whole plan.TablePolicy) (err error) {
	metadata := table.Metadata
	if s.order, err = plan.OrderOf(metadata, whole.Compact); err != nil {
		return err
	}
	band, err := plan.BandOf(&inventory.Inventory{Table: table}, whole.Compact)
	if err != nil {
		return err
	}
	s.outline = &workerv1.TableOutline{
		Uuid:           metadata.TableUUID().String(),
		Version:        fmt.Sprintf("%.12x", sha256.Sum256(fmt.Append(nil, table.MetadataLocation, metadata.LastUpdatedMillis(), whole.Settings))),
		TargetFileSize: band.Target,
		RowGroupSize:   max(1, int64(metadata.Properties().GetInt("write.parquet.row-group-size-bytes", 128<<20))),
		SortOrder:      s.order.Order().String(), SortOrderSource: s.order.Source,
	}
	if adopted := s.order.Layout.AdoptTime; !adopted.IsZero() {
		s.outline.AdoptTime = timestamppb.New(adopted)
	}
	schema := metadata.CurrentSchema()
	for _, spec := range metadata.PartitionSpecs() {
		for _, field := range spec.Fields() {
			_, isVoid := field.Transform.(iceberg.VoidTransform)
			_, isUnknown := field.Transform.(iceberg.UnknownTransform)
			if _, exists := schema.FindFieldByID(field.SourceID()); exists && !isVoid && !isUnknown && s.axisOf(field) < 0 {
				s.outline.PartitionFields = append(s.outline.PartitionFields, &workerv1.PartitionField{SourceId: int32(field.SourceID()), Transform: field.Transform.String()})
			}
		}
	}
	if s.outline.Schema, err = json.Marshal(schema); err != nil {
		return err
	}
	return s.describeColumns(schema, metadata.Properties())
}

func (s *sampler) describeColumns(schema *iceberg.Schema, properties iceberg.Properties) error {
	s.fields = s.order.IDs()
	for _, id := range s.request.GetFieldIds() {
		if _, err := sortkey.BindIDs(sortorder.Order{Fields: make([]sortorder.Field, 1)}, []int{int(id)}, schema); err == nil {
			s.fields = append(s.fields, int(id))
		}
	}
	s.fields = slices.Compact(slices.Sorted(slices.Values(s.fields)))
	layout, err := project.NewLayout(schema)
	if err != nil {
		return err
	}
	leaves, err := layout.FlatLeaves(s.fields)
	plain, sorted := metrics.Modes(layout, properties, nil, metrics.Default), metrics.Modes(layout, properties, s.fields, metrics.Default)
	for i, leaf := range leaves {
		s.outline.Columns = append(s.outline.Columns, &workerv1.SampledColumn{
			FieldId: int32(s.fields[i]), BoundLength: int32(plain[leaf]), SortedBoundLength: int32(sorted[leaf]),
		})
	}
	return err
}

// axisOf returns a field's place among the outline's partition fields, or -1.
func (s *sampler) axisOf(field iceberg.PartitionField) int {
	return slices.IndexFunc(s.outline.GetPartitionFields(), func(known *workerv1.PartitionField) bool {
		return int(known.GetSourceId()) == field.SourceID() && known.GetTransform() == field.Transform.String()
	})
}
