package scheduler

import (
	"context"

	"google.golang.org/grpc"
)

// addAutopilot makes a lasting host watch the lake, and start the runs that triggers call for.
func (s *service) addAutopilot(grpc.ServiceRegistrar) error {
	s.chores = append(s.chores, func(ctx context.Context) { s.tables.Watch(ctx, s.env.Config.Scan.Interval) })
	return nil
}
