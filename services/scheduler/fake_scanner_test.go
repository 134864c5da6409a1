package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/bus"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/shell"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// branchScore is the score of any table on a branch but main.
const branchScore = 77

type fakeTable struct {
	uuid    string
	score   int32
	problem string
	// workBytes, unless 0, gives the health a status, and work of that size that would win back every point.
	workBytes int64
	signals   *seracv1.Signals
	// properties are the settings among the table's.
	properties map[string]string
}

func (t *fakeTable) grade(health *seracv1.Health) {
	health.Status, health.Work = seracv1.HealthStatus_HEALTH_STATUS_HEALTHY, &seracv1.Work{}
	if t.score < 80 {
		health.Status = seracv1.HealthStatus_HEALTH_STATUS_WARNING
		health.Work = &seracv1.Work{Points: 100 - t.score, Bytes: t.workBytes, Steps: []seracv1.Step{seracv1.Step_STEP_COMPACT}}
	}
	if t.score < 50 {
		health.Status = seracv1.HealthStatus_HEALTH_STATUS_CRITICAL
	}
}

type fakeScanner struct {
	workerv1.UnimplementedScannerServiceServer
	mutex    sync.Mutex
	catalogs []string
	tables   map[string]*fakeTable
	// failing is a catalog whose listing breaks off after the tables that it has.
	failing string
	// deaf loses every request.
	deaf     bool
	requests []*workerv1.ScanRequest
	// left counts the files under each location, which has one if it is not here. A negative count is a failure.
	left map[string]int64
}

func (s *fakeScanner) set(change func(*fakeScanner)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	change(s)
}

func (s *fakeScanner) received() (requests []*workerv1.ScanRequest) {
	s.set(func(s *fakeScanner) { requests = slices.Clone(s.requests) })
	return requests
}

func (s *fakeScanner) service(_ context.Context, env shell.Env) (func(context.Context) error, error) {
	workerv1.RegisterScannerServiceServer(env.Server, s)
	return func(ctx context.Context) error {
		return env.Bus.Consume(ctx, bus.Scans, 2, func(ctx context.Context, data []byte) error {
			request := &workerv1.ScanRequest{}
			if err := proto.Unmarshal(data, request); err != nil {
				return err
			}
			if result := s.scan(request); result != nil {
				return env.Bus.Publish(ctx, bus.Health, fmt.Sprint(request.TableId, "-", request.Sequence), result)
			}
			return nil
		})
	}, nil
}

func (s *fakeScanner) scan(request *workerv1.ScanRequest) *workerv1.ScanResult {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.requests = append(s.requests, request)
	result := &workerv1.ScanResult{TableId: request.TableId, Sequence: request.Sequence}
	switch table := s.tables[policy.NameOf(request.Table)]; {
	case s.deaf:
		return nil
	case table == nil:
		result.Gone = true
	case table.problem != "":
		result.Problem = &seracv1.Problem{Message: table.problem}
	default:
		result.Uuid, result.FormatVersion, result.Fingerprint = table.uuid, 2, fmt.Sprint("print-", table.score)
		result.Location, result.PropertySettings = "s3://lake/"+table.uuid, table.properties
		result.Standstill = &workerv1.Standstill{Uuid: table.uuid}
		if result.Health = (&seracv1.Health{Score: table.score, Signals: table.signals}); cmp.Or(request.Policy["branch"], "main") != "main" {
			result.Health.Score = branchScore
		}
		if table.workBytes > 0 {
			table.grade(result.Health)
		}
	}
	return result
}

func (s *fakeScanner) ListCatalogs(context.Context, *workerv1.ListCatalogsRequest) (*workerv1.ListCatalogsResponse, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return &workerv1.ListCatalogsResponse{Catalogs: s.catalogs}, nil
}

func (s *fakeScanner) Discover(request *workerv1.DiscoverRequest, stream grpc.ServerStreamingServer[workerv1.DiscoverResponse]) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	response := &workerv1.DiscoverResponse{}
	for name := range s.tables {
		parts := strings.Split(name, ".")
		if last := len(parts) - 1; parts[0] == request.Catalog && policy.ParseMatch(request.Match).Selects(name) {
			response.Tables = append(response.Tables, &seracv1.TableIdentity{Catalog: parts[0], Namespace: parts[1:last], Name: parts[last]})
		}
	}
	if err := stream.Send(response); err != nil || request.Catalog != s.failing {
		return err
	}
	return fault.New(fault.Transient, "connection refused").WithRemedy("Check the URI.")
}

func (s *fakeScanner) MeasureLocation(_ context.Context, request *workerv1.MeasureLocationRequest) (*workerv1.MeasureLocationResponse, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	files, isSet := s.left[request.Location]
	if !isSet {
		files = 1
	}
	if files < 0 {
		return nil, fault.New(fault.Failed, "access denied")
	}
	return &workerv1.MeasureLocationResponse{Files: files, Bytes: files * fileBytes}, nil
}

func (s *fakeScanner) CheckFiles(_ context.Context, request *workerv1.CheckFilesRequest) (*workerv1.CheckFilesResponse, error) {
	result := &seracv1.CheckTableResponse{Table: policy.NameOf(request.Table)}
	if request.Deep {
		result.FootersUnread = 1
	}
	return &workerv1.CheckFilesResponse{Result: result}, nil
}

func (s *fakeScanner) rename(from, to string) {
	s.set(func(s *fakeScanner) {
		s.tables[to] = s.tables[from]
		delete(s.tables, from)
	})
}
