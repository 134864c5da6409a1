package container_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
	"pgregory.net/rapid"

	"github.com/serac-lakehouse/serac/services/internal/lake/container"
)

// sample is an Avro type, and a source of its values.
type sample struct {
	schema string
	values *rapid.Generator[any]
}

func recordOf(name string, names []string, fields []sample) sample {
	var declared []byte
	for i, field := range fields {
		declared = fmt.Appendf(declared, `{"name": %q, "type": %s},`, names[i], field.schema)
	}
	return sample{fmt.Sprintf(`{"type": "record", "name": %q, "fields": [%s]}`, name, bytes.TrimSuffix(declared, []byte(","))), rapid.Custom(func(t *rapid.T) any {
		values := map[string]any{}
		for i, field := range fields {
			values[names[i]] = field.values.Draw(t, names[i])
		}
		return values
	})}
}

func drawType(t *rapid.T, name string, depth int) sample {
	long, text := sample{`"long"`, rapid.Int64().AsAny()}, sample{`"bytes"`, rapid.SliceOfN(rapid.Byte(), 0, 200).AsAny()}
	drawn := rapid.SampledFrom([]sample{
		long, text, {`"int"`, rapid.Int32().AsAny()}, {`"string"`, rapid.String().AsAny()}, {`"boolean"`, rapid.Bool().AsAny()},
		{`"float"`, rapid.Float32().AsAny()}, {`"double"`, rapid.Float64().AsAny()},
		{`{"type": "fixed", "size": 3, "name": "` + name + `"}`, rapid.SliceOfN(rapid.Byte(), 3, 3).AsAny()},
		{`{"type": "enum", "symbols": ["a", "b"], "name": "` + name + `"}`, rapid.SampledFrom([]any{"a", "b"})},
	}).Draw(t, "type")
	arrayOf := func(item sample) sample {
		return sample{`{"type": "array", "items": ` + item.schema + `}`, rapid.SliceOfN(item.values, 0, 20).AsAny()}
	}
	switch shape := rapid.IntRange(0, 3*depth).Draw(t, "shape"); shape {
	case 1, 2:
		drawn = arrayOf(recordOf(name, []string{"key", "value"}, []sample{long, []sample{long, text}[shape-1]}))
	case 3:
		drawn = arrayOf(drawType(t, name+"i", depth-1))
	case 4:
		value := drawType(t, name+"v", depth-1)
		drawn = sample{`{"type": "map", "values": ` + value.schema + `}`, rapid.MapOfN(rapid.String(), value.values, 0, 1).AsAny()}
	case 5, 6:
		drawn = recordOf(name, []string{"a", "b"}, []sample{drawType(t, name+"a", depth-1), drawType(t, name+"b", depth-1)})
	}
	if union := rapid.SampledFrom([]string{"", `["null", %s]`, `[%s, "null"]`}).Draw(t, "union"); union != "" {
		return sample{fmt.Sprintf(union, drawn.schema), rapid.OneOf(rapid.Just[any](nil), drawn.values)}
	}
	return drawn
}

func written(t require.TestingT, schema string, records []any, options ...ocf.WriterOpt) []byte {
	var content bytes.Buffer
	writer, err := ocf.NewWriter(&content, avro.MustParse(schema), append(options, ocf.WithSchema(schema))...)
	require.NoError(t, err)
	for _, record := range records {
		require.NoError(t, writer.Encode(record))
	}
	require.NoError(t, writer.Close())
	return content.Bytes()
}

func readByLibrary(t require.TestingT, content []byte, count int) []any {
	reader, err := ocf.NewReader(bytes.NewReader(content))
	require.NoError(t, err)
	records := make([]any, count)
	for i := range records {
		require.NoError(t, reader.Decode(&records[i]))
	}
	require.Error(t, reader.Decode(new(any)))
	return records
}

func drawFile(t *rapid.T) (schema string, records []any) {
	root := recordOf("root", []string{"x", "number", "y", "z", "text"},
		[]sample{drawType(t, "x", 2), {`"long"`, rapid.Int64().AsAny()}, drawType(t, "y", 2), drawType(t, "z", 1), {`"string"`, rapid.String().AsAny()}})
	return root.schema, rapid.SliceOfN(root.values, 1, 6).Draw(t, "records")
}

// copied takes each record's fields into a file of another schema.
func copied(t require.TestingT, content []byte, schema string) ([]byte, error) {
	writer, err := container.NewWriter(written(t, schema, nil, ocf.WithCodec(ocf.DeflateCodec(1))))
	require.NoError(t, err)
	file, err := container.Open(content)
	if err != nil {
		return nil, err
	}
	file.Inflate()
	err = file.Each(func(record *container.Record) error {
		for _, field := range writer.Schema.Fields() {
			writer.Transcribe(field.Type, record.Get(file.Schema.Field(field.Name)))
		}
		return writer.EndRecord()
	})
	return writer.Content(), err
}

func TestRecordsOfAnySchemaAreReadAndCopiedAsTheLibraryWroteThem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		schema, records := drawFile(t)
		codec := rapid.SampledFrom([]ocf.Codec{ocf.DeflateCodec(1), ocf.SnappyCodec(), ocf.MustZstdCodec(nil, nil)}).Draw(t, "codec")
		content := written(t, schema, records, ocf.WithCodec(codec), ocf.WithBlockCount(rapid.IntRange(1, 4).Draw(t, "block")))

		file, err := container.Open(content)
		require.NoError(t, err)
		if rapid.Bool().Draw(t, "inflate") {
			file.Inflate()
		}
		rest := records
		require.NoError(t, file.Each(func(record *container.Record) error {
			want := rest[0].(map[string]any)
			require.Equal(t, want["number"], record.Get(file.Schema.Field("number")).Long())
			require.Equal(t, want["text"], string(record.Get(file.Schema.Field("text")).Bytes()))
			rest = rest[1:]
			return nil
		}))
		require.Empty(t, rest)

		duplicate, err := copied(t, content, schema)
		require.NoError(t, err)
		require.Equal(t, readByLibrary(t, content, len(records)), readByLibrary(t, duplicate, len(records)))
	})
}

// withBlock is a file without compression whose one block has the given bytes.
func withBlock(t require.TestingT, schema string, records int, block []byte) []byte {
	header := written(t, schema, nil)
	return slices.Concat(binary.AppendVarint(binary.AppendVarint(slices.Clone(header), int64(records)), int64(len(block))), block, header[len(header)-16:])
}

func TestABlockThatIsCutOrMiscountedIsAnErrorAndNoDamagePanics(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		schema, records := drawFile(t)
		var block []byte
		for _, record := range records {
			var err error
			block, err = avro.MustParse(schema).AppendEncode(block, record)
			require.NoError(t, err)
		}
		at := rapid.IntRange(0, len(block)-1).Draw(t, "at")
		for _, content := range [][]byte{withBlock(t, schema, len(records), block[:at]), withBlock(t, schema, len(records)-1, block), withBlock(t, schema, len(records)+1, block)} {
			_, err := copied(t, content, schema)
			require.Error(t, err)
		}
		block[at] = rapid.Byte().Draw(t, "damage")
		require.NotPanics(t, func() { _, _ = copied(t, withBlock(t, schema, len(records), block), schema) })
	})
}

func TestACopyFitsOtherLayoutsOfTheSameValues(t *testing.T) {
	const source = `{"type": "record", "name": "r", "namespace": "n", "fields": [
		{"name": "id", "type": {"type": "fixed", "name": "one", "size": 1}}, {"name": "again", "type": "one"},
		{"name": "counts", "type": {"type": "array", "items": {"type": "record", "name": "pair", "fields": [
			{"name": "value", "type": ["long", "null"]}, {"name": "key", "type": "long"}]}}}]}`
	const target = `{"type": "record", "name": "r", "fields": [{"name": "absent", "type": ["null", "int"]},
		{"name": "counts", "type": ["null", {"type": "array", "items": {"type": "record", "name": "pair", "fields": [
			{"name": "key", "type": "int"}, {"name": "value", "type": "long"}]}}]}]}`
	// The array is in two runs, and the first gives its size in bytes.
	content, err := copied(t, withBlock(t, source, 1, []byte{'a', 'b', 1, 6, 0, 14, 2, 2, 0, 16, 4, 0}), target)
	require.NoError(t, err)
	pairs := []any{map[string]any{"key": int32(1), "value": int64(7)}, map[string]any{"key": int32(2), "value": int64(8)}}
	require.Equal(t, []any{map[string]any{"absent": nil, "counts": pairs}}, readByLibrary(t, content, 1))

	_, err = copied(t, withBlock(t, source, 1, []byte{'a', 'b', 2, 2, 2, 0}), target)
	require.ErrorContains(t, err, "does not allow", "a null has no place in the target")
}

func TestALargeFileIsReadWholeAndInOrderOrFails(t *testing.T) {
	const schema = `{"type": "record", "name": "r", "fields": [{"name": "noise", "type": "bytes"}]}`
	random, records := rand.NewChaCha8([32]byte{}), make([]any, 1000)
	for i := range records {
		noise := make([]byte, 1000)
		_, _ = random.Read(noise)
		records[i] = map[string]any{"noise": noise}
	}
	content := written(t, schema, records, ocf.WithCodec(ocf.DeflateCodec(1)), ocf.WithBlockCount(7))
	duplicate, err := copied(t, content, schema)
	require.NoError(t, err)
	require.Equal(t, records, readByLibrary(t, duplicate, len(records)))

	_, err = copied(t, content[:len(content)-1], schema)
	require.ErrorContains(t, err, "cut or damaged")
	_, err = copied(t, content, strings.Replace(schema, "bytes", "long", 1))
	require.ErrorContains(t, err, "does not allow")
}

func TestAValueOfAnotherTypeFailsTheFile(t *testing.T) {
	file, err := container.Open(withBlock(t, `{"type": "record", "name": "r", "fields": [{"name": "status", "type": "string"}]}`, 1, []byte{2, 'x'}))
	require.NoError(t, err)
	require.ErrorContains(t, file.Each(func(record *container.Record) error {
		record.Get(file.Schema.Field("status")).Long()
		return nil
	}), "does not allow")
}

func TestATypeThatContainsItselfIsRefused(t *testing.T) {
	_, err := container.Open(written(t, `{"type": "record", "name": "r", "fields": [{"name": "next", "type": ["null", "r"]}]}`, nil))
	require.ErrorContains(t, err, "contains itself")
}

func TestANamedTypeIsFoundUnderADottedName(t *testing.T) {
	_, err := container.Open(written(t, `{"type": "record", "name": "a.b.r", "fields": [
		{"name": "x", "type": {"type": "fixed", "name": "one", "size": 1}}, {"name": "y", "type": "one"}, {"name": "z", "type": "a.b.one"},
		{"name": "m", "type": {"type": "map", "values": "one"}}]}`, nil))
	require.NoError(t, err)
}

func TestSectionsKeepEveryRecordInTheOrderOfTheirIndexes(t *testing.T) {
	const schema = `{"type": "record", "name": "r", "fields": [{"name": "section", "type": "long"}, {"name": "turn", "type": "long"}, {"name": "text", "type": "string"}]}`
	rapid.Check(t, func(t *rapid.T) {
		writer, err := container.NewWriter(written(t, schema, nil, ocf.WithCodec(ocf.DeflateCodec(1))))
		require.NoError(t, err)
		fields, bySection := writer.Schema.Fields(), make([][]any, 6)
		for turn, section := range rapid.SliceOfN(rapid.IntRange(0, len(bySection)-1), 1, 30).Draw(t, "sections") {
			text := strings.Repeat("x", rapid.SampledFrom([]int{1, container.BlockBytes / 2, container.BlockBytes}).Draw(t, "size"))
			writer.Section(section)
			writer.Long(fields[0].Type, int64(section))
			writer.Long(fields[1].Type, int64(turn))
			writer.Bytes(fields[2].Type, text)
			require.NoError(t, writer.EndRecord())
			bySection[section] = append(bySection[section], map[string]any{"section": int64(section), "turn": int64(turn), "text": text})
		}
		want := slices.Concat(bySection...)
		require.Equal(t, want, readByLibrary(t, writer.Content(), len(want)))
	})
}
