// Package reach finds the files that a table's snapshots name.
//
// It reads only locations and sizes, so it is many times faster than an inventory, and works on tables whose
// partitions or columns Serac cannot interpret. A walk is complete or it is an error, and an inventory has the same
// checks that no manifest or manifest list is cut short.
package reach
