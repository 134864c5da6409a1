package catalog

import (
	"bytes"
	"encoding/json"
	"slices"

	"golang.org/x/sync/errgroup"
)

// carryChanges applies the difference between before and after to original, where before is how iceberg-go writes
// original back. What did not change keeps its original bytes. That matters because iceberg-go drops fields that it
// does not know, rounds longs above 2^53 in defaults, and writes nulls that Java refuses to read.
func carryChanges(original, before, after json.RawMessage) (json.RawMessage, error) {
	if bytes.Equal(before, after) {
		return original, nil
	}
	if !bytes.HasPrefix(after, []byte("{")) {
		if o, b, a, ok := decodeAll[[]json.RawMessage](original, before, after); ok && len(o) == len(b) {
			return carryElements(o, b, a)
		}
	} else if o, b, a, ok := decodeAll[map[string]json.RawMessage](original, before, after); ok && o != nil {
		return carryMembers(o, b, a)
	}
	return after, nil
}

func decodeAll[T any](original, before, after json.RawMessage) (o, b, a T, ok bool) {
	var decoding errgroup.Group
	decoding.Go(func() error { return json.Unmarshal(original, &o) })
	decoding.Go(func() error { return json.Unmarshal(before, &b) })
	decoding.Go(func() error { return json.Unmarshal(after, &a) })
	ok = decoding.Wait() == nil
	return o, b, a, ok
}

func carryMembers(original, before, after map[string]json.RawMessage) (json.RawMessage, error) {
	for key := range before {
		if _, kept := after[key]; !kept {
			delete(original, key)
		}
	}
	for key, value := range after {
		carried, err := carryChanges(original[key], before[key], value)
		if err != nil {
			return nil, err
		}
		if carried != nil {
			original[key] = carried
		}
	}
	return marshalMembers(original)
}

// marshalMembers puts the table's UUID first, where ReadUUID looks for it.
func marshalMembers(members map[string]json.RawMessage) (json.RawMessage, error) {
	const first = "table-uuid"
	id, hasID := members[first]
	if !hasID || len(members) == 1 {
		return json.Marshal(members)
	}
	delete(members, first)
	rest, err := json.Marshal(members)
	if err != nil {
		return nil, err
	}
	return slices.Concat([]byte(`{"`+first+`":`), id, []byte(","), rest[1:]), nil
}

func carryElements(original, before, after []json.RawMessage) (json.RawMessage, error) {
	unchanged := make(map[string]json.RawMessage, len(before))
	for i, element := range before {
		unchanged[string(element)] = original[i]
	}
	for i, element := range after {
		if kept, found := unchanged[string(element)]; found {
			after[i] = kept
		}
	}
	return json.Marshal(after)
}
