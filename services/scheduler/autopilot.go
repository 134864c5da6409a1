package scheduler

import (
	"context"
	"encoding/json"
	"regexp"

	"google.golang.org/grpc"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/autopilot"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/registry"
)

// lakekeeperGroup gives each of Lakekeeper's events to one replica.
const lakekeeperGroup = "serac-scheduler"

var subjectPattern = regexp.MustCompile(`^[^\s.]+(\.[^\s.]+)*$`)

// addAutopilot makes a lasting host watch the lake, and start the runs that triggers call for.
// A one-shot host only keeps the records, so that a later server knows what it did.
func (s *service) addAutopilot(grpc.ServiceRegistrar) error {
	pilot := &autopilot.Pilot{Tables: s.tables, Runs: s.runs, Limits: s.env.Config.Limits, Traffic: &autopilot.Traffic{}}
	if s.env.Telemetry != nil {
		pilot.Traffic.Telemetry = seracv1.NewTelemetryServiceClient(s.env.Telemetry)
	}
	s.tables.Interval, s.tables.Explain, s.tables.Resumed, s.runs.Ended = s.env.Config.Scan.Interval, pilot.Explain, pilot.Resumed, pilot.Ended
	s.chores = append(s.chores, s.tables.Watch, pilot.Fly)
	if subject := s.env.Config.Scan.LakekeeperSubject; subject != "" && !s.env.Standalone {
		if !subjectPattern.MatchString(subject) {
			return fault.New(fault.Usage, "scan.lakekeeper-subject: %q is not a NATS subject, such as lakekeeper.events", subject)
		}
		s.chores = append(s.chores, s.hearLakekeeper)
	}
	return nil
}

func (s *service) hearLakekeeper(ctx context.Context) {
	failing := false
	err := s.env.Bus.Subscribe(ctx, s.env.Config.Scan.LakekeeperSubject, lakekeeperGroup, func(data []byte) {
		var event registry.CloudEvent
		err := json.Unmarshal(data, &event)
		if err == nil {
			err = s.tables.NotifyCloudEvent(ctx, event)
		}
		if err != nil && !failing && ctx.Err() == nil {
			s.env.Log.Warn("passed over an event from Lakekeeper", "error", err)
		}
		failing = err != nil
	})
	if err != nil {
		s.env.Log.Error("cannot listen to scan.lakekeeper-subject", "error", err)
	}
}
