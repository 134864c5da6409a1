package source

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/goccy/go-json"
	"google.golang.org/protobuf/encoding/protojson"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

// maxStrangers is how many records may come before one that shows the log's format.
const maxStrangers = 1000

// jsonFormat turns a log's objects into records.
type jsonFormat struct {
	name string
	read func(object []byte) ([]Record, error)
	// flush returns what is still held at the end of the log. It may be nil.
	flush func() []Record
}

func formatOf(object []byte) (jsonFormat, bool) {
	fields, err := rowOf(object)
	switch {
	case err != nil:
	case fields.has("event") && sparkEventName.MatchString(fields["event"]):
		executions := &sparkExecutions{}
		return jsonFormat{name: "spark", read: executions.read, flush: executions.flush}, true
	case fields.has("metadata", "createtime"), fields.has("metadata", "context"), fields.has("queryid", "stageid"):
		return jsonFormat{name: "trino", read: readTrino}, true
	case fields.has("reporttype"), fields.has("tablename", "snapshotid"):
		return jsonFormat{name: "iceberg", read: readIcebergReport}, true
	case fields.has("eventtime") && (fields.has("job") || fields.has("run") || fields.has("dataset")):
		return jsonFormat{name: "openlineage", read: readOpenLineage}, true
	case fields.has("queryexecutions"), fields.has("queryexecution"), fields.has("queryexecutionid"):
		return jsonFormat{name: "athena", read: readAthena}, true
	case fields.has("engine") && (fields.has("sql") || fields.has("scans")):
		return jsonFormat{name: "serac", read: readQuery}, true
	}
	export, found := exportOf(fields)
	return jsonFormat{name: export.name, read: func(object []byte) ([]Record, error) {
		fields, err := rowOf(object)
		return []Record{export.read(fields)}, err
	}}, found
}

func openJSON(text *bufio.Reader) (*Log, error) {
	objects := &objects{text: text}
	var refusals []string
	for len(refusals) < maxStrangers {
		object, refusal, err := objects.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if refusal == "" {
			if format, found := formatOf(object); found {
				return &Log{Format: format.name, Records: func(yield func(Record, error) bool) {
					format.stream(refusals, object, objects, yield)
				}}, nil
			}
			if refusal = "the record is JSON of no known format"; !json.Valid(object) {
				refusal = causeOf(nil)
			}
		}
		refusals = append(refusals, refusal)
	}
	if len(refusals) == 0 {
		return nil, unusable("the log is empty")
	}
	return nil, unusable("no record of the log can be read; as for the first, %s", refusals[0])
}

// stream yields what recognising the log used up, and then the rest.
func (f jsonFormat) stream(refusals []string, object []byte, rest *objects, yield func(Record, error) bool) {
	var number int64
	// A batch takes a number for each of its queries.
	emit := func(records ...Record) bool {
		first := number + 1
		number += int64(max(1, len(records)))
		for place, record := range records {
			if record.Number = first + int64(place); !yield(record, nil) {
				return false
			}
		}
		return true
	}
	if slices.ContainsFunc(refusals, func(refusal string) bool { return !emit(Record{Rejected: refusal}) }) {
		return
	}
	var refusal string
	var err error
	for ; err == nil; object, refusal, err = rest.next() {
		if !emit(f.recordsOf(object, refusal)...) {
			return
		}
	}
	if (f.flush == nil || emit(f.flush()...)) && !errors.Is(err, io.EOF) {
		yield(Record{}, err)
	}
}

func (f jsonFormat) recordsOf(object []byte, refusal string) []Record {
	if refusal != "" || !utf8.Valid(object) {
		return []Record{{Rejected: cmp.Or(refusal, notUTF8)}}
	}
	records, err := f.read(object)
	if err != nil {
		return []Record{{Rejected: causeOf(err)}}
	}
	return records
}

// rejection is an error whose text holds none of a record's values, as a decoder's own might.
type rejection string

func (r rejection) Error() string { return string(r) }

func causeOf(err error) string {
	if cause, found := errors.AsType[rejection](err); found {
		return string(cause)
	}
	if _, found := errors.AsType[*json.UnmarshalTypeError](err); found {
		return "a field of the record has the wrong type"
	}
	return "the record is not valid JSON"
}

// readQuery reads the API's own message.
func readQuery(object []byte) ([]Record, error) {
	query := &seracv1.Query{}
	if err := protojson.Unmarshal(object, query); err != nil {
		return nil, rejection("the record is not a serac.v1.Query: check its fields' names and types, and write times as 2025-04-24T21:00:00Z")
	}
	return []Record{accept(query)}, nil
}
