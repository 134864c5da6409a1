package payload

import (
	"github.com/apache/iceberg-go"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
)

// FromManifest describes a new manifest of existing entries.
func FromManifest(manifest iceberg.ManifestFile) *workerv1.NewManifest {
	message := &workerv1.NewManifest{
		Location: manifest.FilePath(), Length: manifest.Length(), SpecId: manifest.PartitionSpecID(),
		Deletes: manifest.ManifestContent() == iceberg.ManifestContentDeletes,
		Files:   manifest.ExistingDataFiles(), Rows: manifest.ExistingRows(), MinSequence: manifest.MinSequenceNum(),
	}
	for _, summary := range manifest.Partitions() {
		message.Partitions = append(message.Partitions, &workerv1.PartitionSummary{
			ContainsNull: summary.ContainsNull, ContainsNan: summary.ContainsNaN,
			LowerBound: fromBound(summary.LowerBound), UpperBound: fromBound(summary.UpperBound),
		})
	}
	return message
}

// ToManifest makes the manifest-list entry of a new manifest, for the snapshot that adds it.
func ToManifest(message *workerv1.NewManifest, version int, snapshotID int64) iceberg.ManifestFile {
	builder := iceberg.NewManifestFile(version, message.GetLocation(), message.GetLength(), message.GetSpecId(), snapshotID).
		ExistingFiles(message.GetFiles()).ExistingRows(message.GetRows())
	if version > 1 {
		const takenFromCommit = -1
		builder.SequenceNum(takenFromCommit, message.GetMinSequence())
	}
	if message.GetDeletes() {
		builder.Content(iceberg.ManifestContentDeletes)
	}
	summaries := make([]iceberg.FieldSummary, len(message.GetPartitions()))
	for i, summary := range message.GetPartitions() {
		summaries[i] = iceberg.FieldSummary{
			ContainsNull: summary.GetContainsNull(), ContainsNaN: summary.ContainsNan,
			LowerBound: toBound(summary.GetLowerBound()), UpperBound: toBound(summary.GetUpperBound()),
		}
	}
	return builder.Partitions(summaries).Build()
}

// An empty bound is the empty string, and only a nil one is absent.
func fromBound(bound *[]byte) []byte {
	if bound == nil {
		return nil
	}
	return append([]byte{}, *bound...)
}

func toBound(bound []byte) *[]byte {
	if bound == nil {
		return nil
	}
	return &bound
}
