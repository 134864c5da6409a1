package inspect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/health"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const mostListed = 1000

// InspectFiles implements the RPC, for the table that now has the name.
func (i *Inspector) InspectFiles(ctx context.Context, request *workerv1.InspectFilesRequest) (*workerv1.InspectFilesResponse, error) {
	identity := request.GetTable()
	loaded, whole, err := i.load(ctx, identity, request.GetPolicy())
	if err != nil {
		return nil, err
	}
	detail := outline(loaded.Metadata)
	detail.Table = policy.NameOf(identity)
	if err := i.inventories.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer i.inventories.Release(1)
	inv, err := inventory.Load(ctx, loaded, whole.Branch, nil)
	if fault.Is(err, fault.Unsupported) {
		detail.Problem = &seracv1.Problem{Message: fault.Message(err), Remedy: fault.RemedyOf(err)}
		return &workerv1.InspectFilesResponse{Result: detail}, nil
	}
	if err != nil {
		return nil, err
	}
	band, err := plan.BandOf(inv, whole.Compact)
	if err != nil {
		return nil, err
	}
	health.Detail(detail, inv, band)
	return &workerv1.InspectFilesResponse{Result: detail}, nil
}

// outline gives what the metadata file alone says.
func outline(metadata table.Metadata) *seracv1.InspectTableResponse {
	schema, spec := metadata.CurrentSchema(), metadata.PartitionSpec()
	detail := &seracv1.InspectTableResponse{Columns: columnsOf("", schema.Fields())}
	for _, field := range spec.Fields() {
		source, _ := schema.FindColumnName(field.SourceID()) // A dropped one goes by the field's name.
		switch source = cmp.Or(source, field.Name); field.Transform.(type) {
		case iceberg.VoidTransform:
		case iceberg.IdentityTransform:
			detail.PartitionFields = append(detail.PartitionFields, source)
		default:
			detail.PartitionFields = append(detail.PartitionFields, fmt.Sprintf("%s(%s)", field.Transform, source))
		}
	}
	snapshots := slices.SortedFunc(slices.Values(metadata.Snapshots()), func(a, b table.Snapshot) int {
		return cmp.Or(cmp.Compare(b.TimestampMs, a.TimestampMs), cmp.Compare(b.SequenceNumber, a.SequenceNumber))
	})
	detail.SnapshotCount = int64(len(snapshots))
	statistics := map[int64]string{}
	for file := range metadata.PartitionStatistics() {
		statistics[file.SnapshotID] = file.StatisticsPath
	}
	for _, snapshot := range snapshots[:min(len(snapshots), mostListed)] {
		described := reach.Describe(&snapshot)
		described.BySerac, described.PartitionStatisticsFile = plan.IsOurs(&snapshot), statistics[snapshot.SnapshotID]
		detail.Snapshots = append(detail.Snapshots, described)
	}
	refs := plan.RefsOf(metadata)
	for _, name := range slices.Sorted(maps.Keys(refs))[:min(len(refs), mostListed)] {
		detail.Refs = append(detail.Refs, &seracv1.Ref{Name: name, Type: string(refs[name].SnapshotRefType), SnapshotId: refs[name].SnapshotID})
	}
	return detail
}

func columnsOf(prefix string, fields []iceberg.NestedField) (columns []*seracv1.Column) {
	for _, field := range fields {
		column := &seracv1.Column{Id: int32(field.ID), Name: prefix + field.Name, Type: field.Type.String(), Required: field.Required}
		columns = append(columns, column)
		if nested, isStruct := field.Type.(*iceberg.StructType); isStruct {
			column.Type, columns = "struct", append(columns, columnsOf(column.GetName()+".", nested.FieldList)...)
		}
	}
	return columns
}
