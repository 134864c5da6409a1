package sorter

import (
	"encoding/binary"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/project"
	"github.com/serac-lakehouse/serac/services/internal/query/sortkey"
)

// A tag ends with the row's origin, which is its input and its position there, and with its weight.
const (
	originSize   = 8
	weightSize   = 4
	suffixSize   = originSize + weightSize
	positionBits = 40
	// tagOverhead is what a tag takes in a store besides its key: the suffix, a length and an offset.
	tagOverhead = suffixSize + 4 + 4
)

func originAt(input int, position int64) uint64 {
	return uint64(input)<<positionBits | uint64(position)
}

func inputOf(origin uint64) int { return int(origin >> positionBits) }

func positionOf(origin uint64) int64 { return int64(origin & (1<<positionBits - 1)) }

func putSuffix(suffix []byte, origin uint64, weight uint32) {
	binary.LittleEndian.PutUint32(suffix[originSize:], weight)
	binary.BigEndian.PutUint64(suffix, origin)
}

func appendSuffix(key []byte, origin uint64, weight int) []byte {
	return binary.LittleEndian.AppendUint32(binary.BigEndian.AppendUint64(key, origin), uint32(weight))
}

func keyOf(tag []byte) []byte { return tag[:len(tag)-suffixSize] }

func originOf(tag []byte) uint64 { return binary.BigEndian.Uint64(tag[len(tag)-suffixSize:]) }

func weightOf(tag []byte) uint32 { return binary.LittleEndian.Uint32(tag[len(tag)-weightSize:]) }

// keys makes the tags of rows from their key columns.
type keys struct {
	key    sortkey.Key
	scales []sortkey.Scale
	fields []field
}

type field struct {
	sortkey.Field
	leaf      int
	node      *project.Node
	isInteger bool
	ranker    *sortkey.Ranker
	// forms has the normal form of null and then of each code of the lexicon, and on a curve ranks has their ranks.
	forms column.Values
	ranks []uint32
}

func newKeys(options *Options, leaves []int) *keys {
	k := &keys{key: options.Key, scales: options.Scales}
	for i, leaf := range leaves {
		f := field{Field: options.Key.Fields[i], leaf: leaf, node: options.Layout.Leaves[leaf]}
		if f.isInteger = f.IsInteger(); options.Key.Kind.IsCurve() {
			f.ranker = options.Scales[i].Ranker()
		}
		f.forms.Reset(0)
		k.fields = append(k.fields, f)
	}
	return k
}

// learn works out the forms of the codes that are new to the lexicons.
func (k *keys) learn(lexicons []lexicon) (err error) {
	var form, single []byte
	for i := range k.fields {
		f := &k.fields[i]
		values := &lexicons[f.leaf].Values
		for code := f.forms.Len() - 1; code < values.Len(); code++ {
			if code < 0 {
				form, err = f.Append(form[:0], nil)
			} else {
				form, err = f.appendValue(form[:0], values.At(code), &single)
			}
			if err != nil {
				return err
			}
			if f.forms.Append(form); f.ranker != nil {
				f.ranks = append(f.ranks, f.ranker.Rank(form))
			}
		}
	}
	return nil
}

func (f *field) appendValue(key, value []byte, single *[]byte) ([]byte, error) {
	if f.isInteger {
		return f.AppendInteger(key, column.Int(value)), nil
	}
	if f.node.Leaf.Width > 0 {
		*single = f.node.AppendSingle((*single)[:0], value)
		value = *single
	}
	return f.Append(key, value)
}

// locate returns the index in forms of a row's value, or else that of the value in the store.
func locate(s *store, row int) (index int, hasForm bool) {
	if len(s.Def) > 0 {
		if s.Def[row] < s.MaxDef {
			return 0, true
		}
		row = int(s.firstValue[row])
	}
	if s.Dictionary != nil {
		return int(s.Codes[row]) + 1, true
	}
	return row, false
}

// tag makes the tags of the buffer's rows from the given one on. It may run concurrently.
func (k *keys) tag(tags *column.Values, b buffer, from int, origins []uint64, weights []int64) (err error) {
	var single []byte
	tags.Reset(0)
	data, ranks, isCurve := tags.Data, make([]uint32, len(k.fields)), k.key.Kind.IsCurve()
	for i, origin := range origins {
		start := len(data)
		data = append(data, 0, 0, 0, 0)
		keyStart := len(data)
		for j := range k.fields {
			f := &k.fields[j]
			switch index, hasForm := locate(&b[f.leaf], from+i); {
			case hasForm && isCurve:
				ranks[j] = f.ranks[index]
			case hasForm:
				data = append(data, f.forms.At(index)...)
			default:
				if data, err = f.appendValue(data, b[f.leaf].Values.At(index), &single); err != nil {
					return err
				}
				if isCurve {
					ranks[j], data = f.ranker.Rank(data[keyStart:]), data[:keyStart]
				}
			}
		}
		if isCurve {
			data = binary.BigEndian.AppendUint64(data, k.key.Place(ranks, k.scales))
		}
		data = appendSuffix(data, origin, int(weights[i])+len(data)-keyStart+tagOverhead)
		binary.LittleEndian.PutUint32(data[start:], uint32(len(data)-keyStart))
		tags.Offsets = append(tags.Offsets, uint32(len(data)))
	}
	tags.Data = data
	return nil
}
