// Package page rewrites Parquet files at the level of their pages, which is where compaction gets its speed: most
// bytes are copied or have their dictionary codes translated, and few are compressed again.
//
// Rewrite merges files, Sort also orders their rows, Scan reads one as Arrow records, Sample reads a few rows of many,
// and Write stores Arrow records. All follow the same rules of projection, and work within a memory budget through
// storage.Store. They know nothing of catalogs, manifests or delete files.
//
// The subpackages, from the bottom up:
//
//	thrift, format   Parquet's metadata
//	rle, codec       its encodings and compression
//	zframe           zstd frames made from what is known of a page
//	column           levels, values, selections and statistics
//	decode, encode   pages to batches, and batches to files
//	project          an input's columns as those of the table's schema
//	metrics          Iceberg's metrics modes and bounds
//	input            an open, checked input file
//	transcode        the choice of path for each page
//	sorter           rows in the order of a key
//	record           batches as Arrow records, and their hash
package page
