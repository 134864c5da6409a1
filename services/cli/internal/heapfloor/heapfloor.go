// Package heapfloor keeps the garbage collector quiet while the heap is small. Without it a command collects a dozen
// times before main begins, as iceberg-go parses its function catalog, which is a large part of a short run.
//
// Importing it is enough. It imports nothing, so it is initialised before that.
package heapfloor

// Floor is never touched, so it takes no memory, but the collector counts it as live.
var Floor = make([]byte, 32<<20)
