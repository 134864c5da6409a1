package demo

import (
	"io/fs"
	"path/filepath"
)

// Footprint is what the warehouse holds on disk, metadata included.
type Footprint struct {
	Files, Bytes int64
}

// Footprint walks the warehouse.
func (l *Lake) Footprint() (total Footprint, err error) {
	err = filepath.WalkDir(l.warehouseDir(), func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			total.Files, total.Bytes = total.Files+1, total.Bytes+info.Size()
		}
		return err
	})
	return total, err
}
