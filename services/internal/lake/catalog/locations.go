package catalog

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"path"
	"strings"
)

// Locations are built by joining text. iceberg-go's provider parses them as URLs, which re-escapes them.

// NewMetadataLocation places a new manifest, manifest list, statistics or metadata file.
func (t *Table) NewMetadataLocation(name string) string {
	return t.directory("metadata", t.Metadata.Properties()["write.metadata.path"]) + name
}

// NewDataLocation places a new data or delete file, as the table's properties ask.
func (t *Table) NewDataLocation(partitionPath, name string) string {
	properties := t.Metadata.Properties()
	configured := cmp.Or(properties["write.data.path"], properties["write.object-storage.path"], properties["write.folder-storage.path"])
	directory := t.directory("data", configured)
	if properties.GetBool("write.object-storage.enabled", false) {
		bits := fmt.Sprintf("%020b", crc32.ChecksumIEEE([]byte(name))>>12)
		directory += bits[:4] + "/" + bits[4:8] + "/" + bits[8:12] + "/" + bits[12:]
		if !properties.GetBool("write.object-storage.partitioned-paths", true) {
			return directory + "-" + name
		}
		directory += "/"
		if root := strings.TrimRight(t.Metadata.Location(), "/"); !strings.HasPrefix(directory, root+"/") {
			// A data path that tables share gets each one's last two directories, as in Java.
			directory += path.Base(path.Dir(root)) + "/" + path.Base(root) + "/"
		}
	}
	if partitionPath != "" {
		directory += partitionPath + "/"
	}
	return directory + name
}

func (t *Table) directory(standard, configured string) string {
	if configured != "" {
		return strings.TrimRight(configured, "/") + "/"
	}
	return strings.TrimRight(t.Metadata.Location(), "/") + "/" + standard + "/"
}
