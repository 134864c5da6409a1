package inventory

import (
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/apache/iceberg-go"

	"github.com/serac-lakehouse/serac/services/internal/lake/container"
	"github.com/serac-lakehouse/serac/services/internal/lake/partition"
)

// Inherited is what decoding gives for a snapshot id or sequence number that an entry leaves to its manifest.
const Inherited = -1

// entriesPerCore are about the fewest that repay setting up a decoder on another core.
const entriesPerCore = 500

// decoders has a set of decoders for each core in use. Setting one up takes a millisecond, and a stream that commits
// a manifest a minute leaves thousands that can share one.
type decoders chan map[likeness]*decoder

// likeness is what manifests must have in common to share a decoder, by their list and by their header.
type likeness struct {
	schema                   *container.Schema
	spec                     *partition.Spec
	listVersion              int
	listContent              iceberg.ManifestContent
	version, content, fields string
}

// decoder has iceberg-go judge a header, and read the first entry of each partition: it knows the many ways in which
// writers store partition values.
type decoder struct {
	library *iceberg.ManifestReader
	excerpt *container.Excerpt
	spec    *partition.Spec
	// keys are by the partition's encoding.
	keys map[string]partition.Key
}

func newDecoders(manifests []iceberg.ManifestFile) decoders {
	var entries int
	for _, manifest := range manifests {
		// A list of format version 1 need not count them.
		if added, existing := manifest.AddedDataFiles(), manifest.ExistingDataFiles(); added < 0 || existing < 0 {
			entries += entriesPerCore
		} else {
			entries += int(added) + int(existing)
		}
	}
	idle := make(decoders, min(runtime.GOMAXPROCS(0), 1+entries/entriesPerCore))
	for range cap(idle) {
		idle <- map[likeness]*decoder{}
	}
	return idle
}

// Decode visits all entries of a manifest, with nothing inherited.
func Decode(manifest iceberg.ManifestFile, spec *partition.Spec, content []byte, visit func(iceberg.ManifestEntryStatus, *File) error) error {
	return newDecoders(nil).decode(manifest, spec, content, visit)
}

func (d decoders) decode(manifest iceberg.ManifestFile, spec *partition.Spec, content []byte, visit func(iceberg.ManifestEntryStatus, *File) error) (err error) {
	source, err := container.Open(content)
	if err != nil {
		return err
	}
	key := likeness{
		schema: source.Schema, spec: spec, listVersion: manifest.Version(), listContent: manifest.ManifestContent(),
		version: source.Meta("format-version"), content: source.Meta("content"), fields: source.Meta("partition-spec"),
	}
	kept := <-d
	defer func() {
		if err != nil {
			delete(kept, key) // It may be in the middle of an entry.
		}
		d <- kept
	}()
	if kept[key] == nil {
		if kept[key], err = newDecoder(manifest, spec, source); err != nil {
			return err
		}
	}
	current, fields := kept[key], layoutOf(source.Schema)
	return source.Each(func(record *container.Record) error {
		status, file, err := fields.read(record, manifest.ManifestContent())
		if err == nil {
			file.Partition, err = current.keyOf(record, record.Get(fields.partition).Encoded(), file)
		}
		if err != nil {
			return err
		}
		return visit(status, file)
	})
}

func newDecoder(manifest iceberg.ManifestFile, spec *partition.Spec, source *container.File) (*decoder, error) {
	excerpt, err := source.NewExcerpt()
	if err != nil {
		return nil, err
	}
	blank := iceberg.NewManifestFile(manifest.Version(), "", 0, 0, Inherited).Content(manifest.ManifestContent()).Build()
	library, err := newReader(blank, excerpt)
	return &decoder{library: library, excerpt: excerpt, spec: spec, keys: map[string]partition.Key{}}, err
}

// newReader guards against iceberg-go's panic on an Avro file that is not a manifest.
func newReader(manifest iceberg.ManifestFile, content io.Reader) (reader *iceberg.ManifestReader, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("it is not a manifest")
		}
	}()
	return iceberg.NewManifestReaderWithProjection(manifest, content, iceberg.ManifestEntryProjection{})
}

func (d *decoder) keyOf(record *container.Record, encoded []byte, file *File) (partition.Key, error) {
	if key, isKnown := d.keys[string(encoded)]; isKnown {
		return key, nil
	}
	d.excerpt.Add(record)
	entry, err := d.library.ReadEntry()
	if err != nil {
		return partition.Key{}, err
	}
	read := entry.DataFile()
	if read.FilePath() != file.Location || read.Count() != file.Rows || read.FileSizeBytes() != file.Size {
		return partition.Key{}, fmt.Errorf("two readers differ over the entry for %s", read.FilePath())
	}
	key, err := d.spec.KeyOf(read.Partition())
	d.keys[string(encoded)] = key
	return key, err
}
