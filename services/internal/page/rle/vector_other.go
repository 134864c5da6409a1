//go:build !amd64 || purego

package rle

func unpackVector([]uint32, []byte, uint) (done int, highest uint32) { return 0, 0 }

func packVector([]byte, []uint32, uint) bool { return false }

func mixedVector([]uint32) (count int, ok bool) { return 0, false }
