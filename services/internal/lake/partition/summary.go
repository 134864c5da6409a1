package partition

import (
	"iter"
	"math"
	"reflect"

	"github.com/apache/iceberg-go"
)

// Summarize returns the manifest list's range of each field over the partitions. Readers skip a manifest by it, and
// iceberg-go's own takes the empty string for no bound and the two zeros for one value.
func (s *Spec) Summarize(keys iter.Seq[Key]) ([]iceberg.FieldSummary, error) {
	summaries := make([]iceberg.FieldSummary, len(s.Fields))
	// Each end of a range is kept as a tuple of one value, which compares as the value does.
	lowest, highest := make([]string, len(s.Fields)), make([]string, len(s.Fields))
	for i := range summaries {
		summaries[i].ContainsNaN = new(false)
	}
	for key := range keys {
		tuple := key.Tuple
		for i, field := range s.Fields {
			value, rest := cutValue(tuple, field.Type)
			switch encoded, reflected := tuple[:len(tuple)-len(rest)], reflect.ValueOf(value); {
			case value == nil:
				summaries[i].ContainsNull = true
			case reflected.CanFloat() && math.IsNaN(reflected.Float()):
				*summaries[i].ContainsNaN = true
			case lowest[i] == "":
				lowest[i], highest[i] = encoded, encoded
			default:
				lowest[i], highest[i] = min(lowest[i], encoded), max(highest[i], encoded)
			}
			tuple = rest
		}
	}
	for i, field := range s.Fields {
		var err error
		if summaries[i].LowerBound, err = bound(lowest[i], field.Type); err != nil {
			return nil, err
		}
		if summaries[i].UpperBound, err = bound(highest[i], field.Type); err != nil {
			return nil, err
		}
	}
	return summaries, nil
}

func bound(tuple string, typ iceberg.Type) (*[]byte, error) {
	if tuple == "" {
		return nil, nil
	}
	value, _ := cutValue(tuple, typ)
	encoded, err := value.MarshalBinary()
	return new(append([]byte{}, encoded...)), err
}
