// Package reach finds the files that a table's snapshots name.
//
// It reads only locations and sizes, so it is many times faster than an inventory, and works on tables whose
// partitions or columns Serac cannot interpret. A walk is complete or it is an error.
package reach
