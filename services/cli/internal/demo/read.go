package demo

import (
	"context"
	"crypto/sha256"
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go/catalog"

	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// Content stands for all of a table's rows.
type Content struct {
	Table string
	// Story says how the table was written.
	Story string
	Rows  int64
	// Checksum is the sum of the rows' hashes, so their order does not matter.
	Checksum uint64
}

// Read reads every row of every table.
func (l *Lake) Read(ctx context.Context) ([]Content, error) {
	contents := make([]Content, len(recipes()))
	err := l.eachTable(ctx, recipes(), func(ctx context.Context, tables catalog.Catalog, index int, recipe recipe) (err error) {
		contents[index], err = recipe.read(ctx, tables)
		return err
	})
	return contents, err
}

func (r recipe) read(ctx context.Context, tables catalog.Catalog) (Content, error) {
	loaded, err := tables.LoadTable(ctx, r.identifier())
	if err != nil {
		return Content{}, err
	}
	_, batches, err := loaded.Scan().ToArrowRecords(ctx)
	if err != nil {
		return Content{}, err
	}
	content := Content{Table: policy.TableName(Catalog, []string{r.namespace}, r.name), Story: r.story}
	for batch, err := range batches {
		if err != nil {
			return Content{}, err
		}
		content.add(batch)
		batch.Release()
	}
	return content, nil
}

func (c *Content) add(batch arrow.RecordBatch) {
	var text []byte
	for row := range int(batch.NumRows()) {
		text = text[:0]
		for _, column := range batch.Columns() {
			text = append(append(text, column.ValueStr(row)...), 0)
		}
		hash := sha256.Sum256(text)
		c.Checksum += binary.BigEndian.Uint64(hash[:])
	}
	c.Rows += batch.NumRows()
}
