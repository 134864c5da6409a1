package client

import (
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

const (
	// reconnectPatience is long enough for a scheduler to restart, or for another to take its place.
	reconnectPatience = time.Minute
	reconnectPause    = 250 * time.Millisecond
)

// Run starts a run and watches it to its end, through any wait for approval.
func (c *Client) Run(ctx context.Context, request *seracv1.StartRunRequest, onChange func(*seracv1.Run)) (*seracv1.Run, error) {
	started, err := c.Runs.StartRun(ctx, request)
	if err != nil {
		return nil, err
	}
	return c.Watch(ctx, started.GetRun().GetId(), onChange)
}

// Watch returns a run once it has ended, and until then passes each change to onChange, which may be nil.
// A run that failed is no error: see its State and Problem. Cancelling ctx ends the watch, not the run.
// If the server goes away in mid-watch, Watch tries for a minute to reach it again.
func (c *Client) Watch(ctx context.Context, id string, onChange func(*seracv1.Run)) (*seracv1.Run, error) {
	return c.watch(ctx, id, onChange, func(*seracv1.Run) bool { return false })
}

// WatchToApproval is Watch, but also returns a run that waits for approval, with its plan. The run goes on waiting.
func (c *Client) WatchToApproval(ctx context.Context, id string, onChange func(*seracv1.Run)) (*seracv1.Run, error) {
	return c.watch(ctx, id, onChange, func(run *seracv1.Run) bool { return run.GetState() == seracv1.RunState_RUN_STATE_AWAITING_APPROVAL })
}

func (c *Client) watch(ctx context.Context, id string, onChange func(*seracv1.Run), stopAt func(*seracv1.Run) bool) (*seracv1.Run, error) {
	var giveUp time.Time
	for {
		run, err := c.watchOnce(ctx, id, onChange, stopAt)
		if err == nil {
			return run, nil
		}
		if run != nil {
			giveUp = time.Now().Add(reconnectPatience)
		}
		if status.Code(err) != codes.Unavailable || time.Now().After(giveUp) {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, status.FromContextError(ctx.Err()).Err()
		case <-time.After(reconnectPause):
		}
	}
}

// watchOnce returns the last state that one stream gave, even with an error.
func (c *Client) watchOnce(ctx context.Context, id string, onChange func(*seracv1.Run), stopAt func(*seracv1.Run) bool) (last *seracv1.Run, err error) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	stream, err := c.Runs.WatchRun(ctx, &seracv1.WatchRunRequest{Id: id})
	if err != nil {
		return nil, err
	}
	for {
		change, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return last, nil
		}
		if err != nil {
			return last, err
		}
		if last = change.GetRun(); onChange != nil {
			onChange(last)
		}
		if stopAt(last) {
			return last, nil
		}
	}
}
