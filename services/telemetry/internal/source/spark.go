package source

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

// Executions wait for their end, which has the duration and the outcome. Past these limits the oldest goes without.
const (
	maxRunning      = 1000
	maxRunningBytes = 8 << 20
)

var sparkEventName = regexp.MustCompile(`SparkListener|^org\.apache\.spark\.`)

type sparkExecution struct {
	id     int64
	size   int
	record Record
}

// sparkExecutions are those that have started and not ended.
type sparkExecutions struct {
	running []sparkExecution
	size    int
}

func (s *sparkExecutions) read(object []byte) ([]Record, error) {
	// Nearly all of a log is about tasks, and is not worth decoding.
	if !bytes.Contains(object, []byte("SparkListenerSQLExecution")) {
		return nil, nil
	}
	var event struct {
		Event, PhysicalPlanDescription, ErrorMessage string
		ExecutionID                                  amount
		Time                                         scalar
	}
	if err := json.Unmarshal(object, &event); err != nil {
		return nil, err
	}
	moment, err := parseTime(string(event.Time))
	switch id := int64(event.ExecutionID); {
	case err != nil:
		return nil, rejection("time " + err.Error())
	case strings.HasSuffix(event.Event, "SQLExecutionStart"):
		return s.start(id, moment, event.PhysicalPlanDescription), nil
	case strings.HasSuffix(event.Event, "SQLExecutionEnd"):
		return s.end(id, moment, event.ErrorMessage != ""), nil
	}
	return nil, nil
}

func (s *sparkExecutions) start(id int64, moment time.Time, plan string) (records []Record) {
	scans := readSparkPlan(plan)
	if len(scans) == 0 {
		return []Record{{Skipped: noIcebergScan}}
	}
	// Only the first part of a rolling log names the application, so the id comes from this event alone.
	query := &seracv1.Query{Engine: "spark", QueryId: fmt.Sprintf("%d-%d-%.16s", moment.UnixMilli(), id, digest(plan)), StartTime: timestampOf(moment)}
	addScans(query, scans)
	execution := sparkExecution{id: id, record: accept(query), size: proto.Size(query)}
	s.running, s.size = append(s.running, execution), s.size+execution.size
	for len(s.running) > maxRunning || s.size > maxRunningBytes {
		records = append(records, s.take(0))
	}
	return records
}

func (s *sparkExecutions) end(id int64, moment time.Time, failed bool) []Record {
	place := slices.IndexFunc(s.running, func(execution sparkExecution) bool { return execution.id == id })
	if place < 0 {
		return nil
	}
	record := s.take(place)
	if failed {
		return []Record{{Skipped: didNotSucceed}}
	}
	if start := record.Query.GetStartTime(); start != nil {
		record.Query.Duration = between(start.AsTime(), moment)
	}
	return []Record{record}
}

func (s *sparkExecutions) take(place int) Record {
	execution := s.running[place]
	s.running, s.size = slices.Delete(s.running, place, place+1), s.size-execution.size
	return execution.record
}

// flush gives up waiting: the end may be in the log's next part.
func (s *sparkExecutions) flush() (records []Record) {
	for len(s.running) > 0 {
		records = append(records, s.take(0))
	}
	return records
}
