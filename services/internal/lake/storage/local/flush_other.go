//go:build !linux

package local

import "os"

func startFlush(*os.File) {}
