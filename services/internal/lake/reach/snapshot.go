package reach

import (
	"strconv"
	"time"

	"github.com/apache/iceberg-go/table"
	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

// Statistics returns a table's statistics and partition statistics files, by snapshot.
func Statistics(metadata table.Metadata) map[int64][]File {
	files := map[int64][]File{}
	add := func(snapshotID int64, location string, size int64) {
		files[snapshotID] = append(files[snapshotID], File{Location: location, Size: size, Kind: seracv1.FileKind_FILE_KIND_STATISTICS})
	}
	for file := range metadata.Statistics() {
		add(file.SnapshotID, file.StatisticsPath, file.FileSizeInBytes)
	}
	for file := range metadata.PartitionStatistics() {
		add(file.SnapshotID, file.StatisticsPath, file.FileSizeInBytes)
	}
	return files
}

// Describe returns a snapshot as the API shows it.
func Describe(snapshot *table.Snapshot) *seracv1.Snapshot {
	described := &seracv1.Snapshot{
		Id: snapshot.SnapshotID, CommitTime: timestamppb.New(time.UnixMilli(snapshot.TimestampMs)),
		RowsAdded: summaryCount(snapshot, "added-records"), RowsRemoved: summaryCount(snapshot, "deleted-records"),
	}
	if parent := snapshot.ParentSnapshotID; parent != nil {
		described.ParentId = *parent
	}
	if summary := snapshot.Summary; summary != nil {
		described.Operation, described.Engine = string(summary.Operation), summary.Properties["engine-name"]
	}
	return described
}

func summaryCount(snapshot *table.Snapshot, key string) (count int64) {
	if snapshot.Summary != nil {
		count, _ = strconv.ParseInt(snapshot.Summary.Properties[key], 10, 64) // An absent count is zero.
	}
	return count
}
