package demo

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
)

func TestTheChecksumSeesEveryChangeButThatOfOrder(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{{Name: "a", Type: arrow.BinaryTypes.String}, {Name: "b", Type: arrow.BinaryTypes.String}}, nil)
	contentOf := func(rows string) (content Content) {
		batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
		require.NoError(t, err)
		content.add(batch)
		return content
	}
	original := contentOf(`[{"a": "1", "b": "23"}, {"a": "4", "b": "5"}]`)
	require.Equal(t, original, contentOf(`[{"a": "4", "b": "5"}, {"a": "1", "b": "23"}]`))
	for _, changed := range []string{
		`[{"a": "12", "b": "3"}, {"a": "4", "b": "5"}]`,
		`[{"a": "1", "b": "5"}, {"a": "4", "b": "23"}]`,
		`[{"a": "1", "b": "23"}, {"a": "4"}]`,
		`[{"a": "1", "b": "23"}, {"a": "1", "b": "23"}]`,
	} {
		require.NotEqual(t, original.Checksum, contentOf(changed).Checksum, changed)
	}
}
