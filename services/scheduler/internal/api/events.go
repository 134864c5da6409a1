package api

import (
	"slices"

	"google.golang.org/grpc"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/notify"
)

// RegisterEvents adds the EventService to a server.
func RegisterEvents(server grpc.ServiceRegistrar, feed notify.Feed) {
	seracv1.RegisterEventServiceServer(server, eventService{feed: feed})
}

type eventService struct {
	seracv1.UnimplementedEventServiceServer
	feed notify.Feed
}

func (s eventService) WatchEvents(request *seracv1.WatchEventsRequest, stream grpc.ServerStreamingServer[seracv1.WatchEventsResponse]) error {
	if err := policy.CheckMatch(request.Match); err != nil {
		return err
	}
	for _, kind := range request.Types {
		if kind == 0 || seracv1.EventType_name[int32(kind)] == "" {
			return fault.New(fault.Usage, "there is no event type %d", kind)
		}
	}
	after, err := s.feed.PlaceAfter(stream.Context(), request.AfterId)
	if err != nil {
		return err
	}
	if request.FromOldest && request.AfterId == "" {
		after = 0
	}
	// The header tells the caller that nothing from now on will be missed.
	if err := stream.SendHeader(nil); err != nil {
		return err
	}
	match := policy.ParseMatch(request.Match)
	return s.feed.Watch(stream.Context(), after, func(event *seracv1.Event) error {
		if !match.Selects(event.Table) || len(request.Types) > 0 && !slices.Contains(request.Types, event.Type) {
			return nil
		}
		return stream.Send(&seracv1.WatchEventsResponse{Event: event})
	})
}
