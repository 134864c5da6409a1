//go:build !amd64 || purego

package sorter

var gatherAhead = gatherShortArrays
