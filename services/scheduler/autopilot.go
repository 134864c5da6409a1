package scheduler

import (
	"context"
	"encoding/json"
	"regexp"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/bus"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/api"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/autopilot"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/layouts"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/registry"
)

// lakekeeperGroup gives each of Lakekeeper's events to one replica.
const lakekeeperGroup = "serac-scheduler"

var subjectPattern = regexp.MustCompile(`^[^\s.]+(\.[^\s.]+)*$`)

// addAutopilot makes a lasting host watch the lake, and start the runs that triggers call for.
// It serves layouts too, which both it and people apply.
// A one-shot host only keeps the records, so that a later server knows what it did.
func (s *service) addAutopilot(server grpc.ServiceRegistrar, trafficWait time.Duration) error {
	desk := &layouts.Desk{Runs: s.runs, Scanner: s.tables.Scanner, Advisor: seracv1.NewLayoutServiceClient(s.env.Telemetry)}
	api.RegisterLayouts(server, s.tables, desk)
	pilot := &autopilot.Pilot{Tables: s.tables, Runs: s.runs, Layouts: desk, Limits: s.env.Config.Limits, Traffic: &autopilot.Traffic{Wait: trafficWait}}
	if s.env.Telemetry != nil {
		pilot.Traffic.Telemetry = seracv1.NewTelemetryServiceClient(s.env.Telemetry)
	}
	s.tables.Interval, s.tables.Explain, s.tables.Resumed, s.runs.Ended = s.env.Config.Scan.Interval, pilot.Explain, pilot.Resumed, pilot.Ended
	s.runs.WarnOfExpiry = pilot.WarnOfExpiry
	s.chores = append(s.chores, s.tables.Watch, pilot.Fly, func(ctx context.Context) { s.hearAdvice(ctx, pilot) })
	if subject := s.env.Config.Scan.LakekeeperSubject; subject != "" && !s.env.Standalone {
		if !subjectPattern.MatchString(subject) {
			return fault.New(fault.Usage, "scan.lakekeeper-subject: %q is not a NATS subject, such as lakekeeper.events", subject)
		}
		s.chores = append(s.chores, s.hearLakekeeper)
	}
	return nil
}

func (s *service) hearAdvice(ctx context.Context, pilot *autopilot.Pilot) {
	err := s.env.Bus.Consume(ctx, bus.Layouts, 1, func(ctx context.Context, data []byte) error {
		advice := &workerv1.Advice{}
		if err := proto.Unmarshal(data, advice); err != nil {
			s.env.Log.Warn("dropped advice that cannot be read", "error", err)
			return nil
		}
		return pilot.Hear(ctx, advice)
	})
	if err != nil {
		s.env.Log.Error("cannot listen for advice on layouts", "error", err)
	}
}

func (s *service) hearLakekeeper(ctx context.Context) {
	note := fault.FirstLogger(s.env.Log, "passed over an event from Lakekeeper")
	err := s.env.Bus.Subscribe(ctx, s.env.Config.Scan.LakekeeperSubject, lakekeeperGroup, func(data []byte) {
		var event registry.CloudEvent
		err := json.Unmarshal(data, &event)
		if err == nil {
			err = s.tables.NotifyCloudEvent(ctx, event)
		}
		note(ctx, err)
	})
	if err != nil {
		s.env.Log.Error("cannot listen to scan.lakekeeper-subject", "error", err)
	}
}
