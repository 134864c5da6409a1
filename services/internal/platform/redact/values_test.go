package redact_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/serac-lakehouse/serac/services/internal/platform/redact"
)

func TestWhatAiledAFileIsToldOnlyInPlainWords(t *testing.T) {
	for prose, want := range map[string]string{
		"lake.t: s3://lake/name=Ann Lee/f.parquet: no such file":  "lake.t: [hidden]: no such file",
		"read /lake/day=1/f.avro: open: permission denied":        "read [hidden]: open: permission denied",
		"read /lake/name=a.parquet: Ann Lee/f.parquet: timed out": "read [hidden]: timed out",
		"read /lake/f.parquet: the bound is 1234":                 "read [hidden]",
		"read /lake/f.parquet: the bound is 'Ann'":                "read [hidden]",
		"list /lake/name=Ann: Lee":                                "list [hidden]",
		"f.parquet: no such file":                                 "f.parquet: no such file",
	} {
		assert.Equal(t, want, redact.Values(prose, "lake.t"))
	}
}
