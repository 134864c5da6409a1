package run

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

// Get returns a run with its actions, skips and verifications.
func (r *Runner) Get(ctx context.Context, id string) (*seracv1.Run, error) {
	view, err := r.outline(ctx, id)
	if err != nil {
		return nil, err
	}
	return view, r.addDetails(ctx, view)
}

// Check fails unless there is such a run.
func (r *Runner) Check(ctx context.Context, id string) error {
	_, err := r.outline(ctx, id)
	return err
}

// Watch sends a run now and after each change, until it has ended. It has its details only then, and while it awaits approval.
func (r *Runner) Watch(ctx context.Context, id string, send func(*seracv1.Run) error) error {
	var last *seracv1.Run
	return r.Board.Until(ctx, id, func() (bool, error) {
		view, err := r.outline(ctx, id)
		if err != nil || proto.Equal(view, last) {
			return false, err
		}
		if last = proto.CloneOf(view); view.EndTime != nil || view.State == seracv1.RunState_RUN_STATE_AWAITING_APPROVAL {
			if err := r.addDetails(ctx, view); err != nil {
				return false, err
			}
		}
		return view.EndTime != nil, send(view)
	})
}

func (r *Runner) outline(ctx context.Context, id string) (*seracv1.Run, error) {
	run, err := r.Store.Read(ctx).Run(id)
	if err != nil {
		return nil, err
	}
	if run == nil {
		return nil, noSuchRun(id)
	}
	for _, step := range run.View.Steps {
		if step.State == seracv1.RunState_RUN_STATE_RUNNING {
			step.Progress.BytesDone += run.BytesInHand
		}
	}
	return run.View, nil
}

func (r *Runner) addDetails(ctx context.Context, view *seracv1.Run) error {
	details, err := r.Store.Read(ctx).Details(view.Id)
	for _, step := range view.Steps {
		for _, detail := range details {
			if detail.Step == step.Step {
				proto.Merge(step, detail)
			}
		}
		step.Skips = mergeSkips(step.Skips)
	}
	return err
}

// mergeSkips sums the skips that have the same reason, and keeps the first maxListed reasons.
func mergeSkips(skips []*seracv1.Skip) []*seracv1.Skip {
	byReason := map[string]*seracv1.Skip{}
	merged := slices.DeleteFunc(skips, func(skip *seracv1.Skip) bool {
		if earlier := byReason[skip.Reason]; earlier != nil {
			earlier.Files += skip.Files
			return true
		}
		byReason[skip.Reason] = skip
		return false
	})
	return merged[:min(len(merged), maxListed)]
}
