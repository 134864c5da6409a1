package sortkey

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/pkg/sortorder"
)

func schema() *iceberg.Schema {
	types := iceberg.PrimitiveTypes
	var fields []iceberg.NestedField
	add := func(name string, of iceberg.Type) {
		fields = append(fields, iceberg.NestedField{ID: len(fields) + 1, Name: name, Type: of})
	}
	for _, of := range []iceberg.Type{
		types.Int32, types.Int64, types.String, types.Binary, types.Float32, types.Float64, types.Date, types.Time,
		types.Timestamp, types.TimestampNs, types.UUID, types.Bool,
	} {
		add(of.String(), of)
	}
	add("price", iceberg.DecimalTypeOf(20, 2))
	add("place", &iceberg.StructType{FieldList: []iceberg.NestedField{{ID: 100, Name: "City", Type: types.String}}})
	add("tags", &iceberg.ListType{ElementID: 101, Element: types.String})
	return iceberg.NewSchema(0, fields...)
}

func bind(text string) (Key, error) {
	order, err := sortorder.Parse(text)
	if err != nil {
		return Key{}, err
	}
	return Bind(order, schema())
}

func normal(t *testing.T, text string, value []byte) []byte {
	key, err := bind(text)
	require.NoError(t, err)
	form, err := key.Fields[0].Append(nil, value)
	require.NoError(t, err)
	return form
}

func i32(n int32) []byte   { return binary.LittleEndian.AppendUint32(nil, uint32(n)) }
func i64(n int64) []byte   { return binary.LittleEndian.AppendUint64(nil, uint64(n)) }
func f64(n float64) []byte { return binary.LittleEndian.AppendUint64(nil, math.Float64bits(n)) }
func f32(n float32) []byte { return binary.LittleEndian.AppendUint32(nil, math.Float32bits(n)) }

func TestNormalFormsSortAsTheirValuesAndAreNoPrefixOfEachOther(t *testing.T) {
	for column, ascending := range map[string][][]byte{
		"int":                  {i32(math.MinInt32), i32(-1), i32(0), i32(256), i32(math.MaxInt32)},
		"long":                 {i64(math.MinInt64), i32(-5), i64(0), i32(1), i64(math.MaxInt64)},
		"double":               {f64(math.Inf(-1)), f32(-1), f64(math.Copysign(0, -1)), f64(0), f64(5e-324), f32(2), f64(math.Inf(1)), f64(-math.NaN())},
		"string":               {{}, {0}, {0, 0}, {0, 1}, {1}, []byte("a"), []byte("a\x00"), []byte("\uFFFD"), []byte("\U00010000")},
		"binary":               {{}, {0, 0xff}, {0x7f}, {0xff}, {0xff, 0}, {0xff, 0xff}},
		"boolean":              {{0}, {1}},
		"uuid":                 {make([]byte, 16), bytes.Repeat([]byte{0x7f}, 16), bytes.Repeat([]byte{0x80}, 16)},
		"price":                {{0x80, 0, 0, 0, 0, 0, 0, 0, 0}, {0xff, 0x7f}, {0x80}, {0xff}, {0}, {0x7f}, {0, 0x80}},
		"timestamp":            {i32(-1), i64(-1), i64(86_399_999_999), i32(1), i64(86_400_000_001)},
		"truncate(10, int)":    {i32(math.MinInt32), i32(-11), i32(-1), i32(math.MaxInt32)},
		"truncate(10, long)":   {i64(math.MinInt64), i64(math.MinInt64 + 10), i64(math.MaxInt64)},
		"hour(timestamp)":      {i64(math.MinInt64), i64(-1), i64(0), i64(math.MaxInt64)},
		"month(timestamp_ns)":  {i64(math.MinInt64), i64(-1), i64(0), i64(math.MaxInt64)},
		"truncate(1, string)":  {{}, []byte("az"), []byte("é"), {0xff, 0xff}},
		"truncate(100, price)": {{0x80}, {0xff}, {0}, {100}},
	} {
		for i := 1; i < len(ascending); i++ {
			low, high := normal(t, column, ascending[i-1]), normal(t, column, ascending[i])
			require.Negative(t, bytes.Compare(low, high), "%s %d", column, i)
			require.False(t, bytes.HasPrefix(high, low))
			require.Positive(t, bytes.Compare(normal(t, column+" DESC", ascending[i-1]), normal(t, column+" DESC", ascending[i])))
		}
		for suffix, want := range map[string]int{"": -1, " NULLS LAST": 1, " DESC": 1, " DESC NULLS FIRST": -1} {
			require.Equal(t, want, bytes.Compare(normal(t, column+suffix, nil), normal(t, column+suffix, ascending[0])))
		}
	}
}

// The hashes and the truncations are the examples of the Iceberg spec.
func TestTransformsFollowTheSpec(t *testing.T) {
	hash := func(h int32) []byte { return i32(h & math.MaxInt32 % 1000003) }
	const hour, instant = 3_600_000_000, 1510871468_000000
	for _, test := range []struct {
		field       string
		value, want []byte
		as          string
	}{
		{"bucket(1000003, int)", i32(34), hash(2017239379), "int"},
		{"bucket(1000003, long)", i64(34), hash(2017239379), "int"},
		{"bucket(1000003, long)", i32(34), hash(2017239379), "int"},
		{"bucket(1000003, price)", []byte{0x05, 0x8c}, hash(-500754589), "int"},
		{"bucket(1000003, date)", i32(17486), hash(-653330422), "int"},
		{"bucket(1000003, time)", i64(81068_000000), hash(-662762989), "int"},
		{"bucket(1000003, timestamp)", i64(instant), hash(-2047944441), "int"},
		{"bucket(1000003, timestamp_ns)", i64(instant*1000 + 1001), hash(-1207196810), "int"},
		{"bucket(1000003, string)", []byte("iceberg"), hash(1210000089), "int"},
		{"bucket(1000003, uuid)", []byte("\xf7\x9c\x3e\x09\x67\x7c\x4b\xbd\xa4\x79\x3f\x34\x9c\xb7\x85\xe7"), hash(1488055340), "int"},
		{"bucket(1000003, binary)", []byte{0, 1, 2, 3}, hash(-188683207), "int"},
		{"bucket(1000003, binary)", []byte{}, hash(0), "int"},
		{"truncate(10, int)", i32(-1), i32(-10), "int"},
		{"truncate(2000000000, int)", i32(1_999_999_999), i32(0), "int"},
		{"truncate(10, long)", i64(-10), i64(-10), "long"},
		{"truncate(50, price)", []byte{0x04, 0x29}, []byte{0x04, 0x1a}, "price"},
		{"truncate(50, price)", []byte{0xff}, []byte{0xce}, "price"},
		{"truncate(3, string)", []byte("iceberg"), []byte("ice"), "string"},
		{"truncate(2, string)", []byte("é😀x"), []byte("é😀"), "string"},
		{"truncate(3, binary)", []byte{1, 2, 3, 4, 5}, []byte{1, 2, 3}, "binary"},
		{"truncate(3, binary)", []byte{}, []byte{}, "binary"},
		{"year(date)", i32(-1), i32(-1), "int"},
		{"year(timestamp)", i64(instant), i32(47), "int"},
		{"month(date)", i32(-32), i32(-2), "int"},
		{"month(timestamp_ns)", i64(-1), i32(-1), "int"},
		{"day(date)", i32(-7), i32(-7), "int"},
		{"day(timestamp)", i64(-24 * hour), i32(-1), "int"},
		{"day(timestamp)", i64(-24*hour - 1), i32(-2), "int"},
		{"hour(timestamp)", i64(-1), i32(-1), "int"},
		{"hour(timestamp_ns)", i64(hour * 1000), i32(1), "int"},
	} {
		require.Equal(t, normal(t, test.as, test.want), normal(t, test.field, test.value), "%s of %x", test.field, test.value)
	}
}

func TestWhatCannotBeSortedIsRefusedByName(t *testing.T) {
	for text, want := range map[string]string{
		"missing":           `no column "missing"`,
		"place":             `"place" is of type struct,`,
		"tags.element":      `"tags.element" is inside a list or a map`,
		"hour(date)":        `"date" is of type date, to which hour does not apply`,
		"bucket(4, double)": `"double" is of type double`,
		"zorder(int, INT)":  `"int" is in the order twice`,
	} {
		_, err := bind(text)
		require.ErrorContains(t, err, want)
	}
	order := sortorder.Order{Kind: sortorder.Linear, Fields: []sortorder.Field{{Column: "int", Transform: "geohash"}}}
	_, err := Bind(order, schema())
	require.ErrorContains(t, err, "geohash does not apply")
	_, err = BindIDs(order, []int{999}, schema())
	require.ErrorContains(t, err, `"int" has been dropped`)

	key, err := bind("long, double, price")
	require.NoError(t, err)
	for _, field := range key.Fields {
		_, err := field.Append(nil, make([]byte, 17))
		require.ErrorContains(t, err, "17 bytes are no value")
	}
}

func TestFingerprintsNeverChange(t *testing.T) {
	for text, want := range map[string]string{
		"int":                                "3f524cdc",
		"LONG desc, truncate(place.city, 4)": "3632d92e",
		"zorder(int, string)":                "d002bc11",
		"hilbert(int, string)":               "d56a7bc2",
		"day(timestamp) NULLS LAST":          "9fc82fed",
	} {
		key, err := bind(text)
		require.NoError(t, err)
		require.Equal(t, want, key.Fingerprint(), text)
	}
}

func TestHilbertVisitsEveryCellOnceAndStepsOnlyToNeighbours(t *testing.T) {
	for dimensions, side := range map[int]uint32{2: 64, 3: 16, 4: 8, 8: 2} {
		key := Key{Kind: sortorder.Hilbert, Fields: make([]Field, dimensions)}
		// The curve fills the cube at the origin before it leaves it.
		cells := make([][]uint32, int(math.Pow(float64(side), float64(dimensions))))
		for n := range uint32(len(cells)) {
			var cell []uint32
			for ; len(cell) < dimensions; n /= side {
				cell = append(cell, n%side)
			}
			position := key.Position(append([]uint32{}, cell...))
			require.Nil(t, cells[position])
			cells[position] = cell
		}
		requireNeighbours(t, cells)
	}
}

func requireNeighbours(t *testing.T, cells [][]uint32) {
	for i := 1; i < len(cells); i++ {
		var distance uint32
		for axis, rank := range cells[i] {
			distance += max(rank, cells[i-1][axis]) - min(rank, cells[i-1][axis])
		}
		require.EqualValues(t, 1, distance)
	}
}

func TestZOrderInterleavesBitsFromTheFirstField(t *testing.T) {
	key := Key{Kind: sortorder.ZOrder, Fields: make([]Field, 2)}
	require.EqualValues(t, 1<<23|0b10_01_11, key.Position([]uint32{1<<11 | 0b101, 0b011}))
	for fields := 2; fields <= 8; fields++ {
		key.Fields = make([]Field, fields)
		for bit := range fields * key.RankBits() {
			ranks := make([]uint32, fields)
			ranks[fields-1-bit%fields] = 1 << (bit / fields)
			require.Equal(t, uint64(1)<<bit, key.Position(ranks))
		}
	}
}

func TestScalesSpreadSkewedValuesAndRankersAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for column, value := range map[string]func() []byte{
		"long":           func() []byte { return i64(int64(math.Exp(40 * random.Float64()))) },
		"int NULLS LAST": func() []byte { return i32(random.Int32N(200) - 100) },
		"string": func() []byte {
			return fmt.Append(nil, "https://example.com/", random.IntN(9), "/same/again/", random.Int())
		},
		"price DESC":      func() []byte { return i32(random.Int32()) },
		"bucket(64, int)": func() []byte { return i32(random.Int32()) },
	} {
		key, err := bind(column)
		require.NoError(t, err)
		forms := make([][]byte, 8000)
		for i := range forms {
			if forms[i], err = key.Fields[0].Append(nil, value()); i%100 == 0 {
				forms[i], err = key.Fields[0].Append(nil, nil)
			}
			require.NoError(t, err)
		}
		scale := NewScale(forms[:4000], 10)
		ranker, quarters := scale.Ranker(), make([]int, 4)
		for _, form := range forms[4000:] {
			require.Equal(t, scale.Rank(form), ranker.Rank(form))
			quarters[scale.Rank(form)>>8]++
		}
		require.InDeltaSlice(t, []int{1000, 1000, 1000, 1000}, quarters, 150, column)
	}
	require.Zero(t, NewScale(nil, 10).Ranker().Rank([]byte{present}))
}

func TestAScaleKeepsOnlyTheBytesThatTellItsCutsApart(t *testing.T) {
	forms := make([][]byte, 256)
	for i := range forms {
		forms[i] = fmt.Appendf(nil, "%03d%01000d", i, 0)
	}
	scale := NewScale(forms, 8)
	require.LessOrEqual(t, len(slices.Concat(scale.Cuts...)), 3*len(forms))
	for i, form := range forms {
		require.EqualValues(t, i, scale.Ranker().Rank(form))
	}
}
