// Package sorter orders the rows of Parquet inputs within a memory budget, a column at a time.
//
// Each row gets a tag: its key in normal form, then its origin, then its size. Tags compare as bytes and no two are
// equal, so ties keep input order wherever rows meet. Rows are loaded into a buffer, whose tags are radix sorted, and
// full buffers are spilled as runs. Inputs that prove to be in order skip that: they are read in lanes, straight into
// the merge with the runs. The merge lines rows up by their tags alone, and each column then follows that lineup.
//
// It knows nothing of outputs: the merge hands over steps of rows, whose columns can be taken in parallel.
package sorter
