package policies

import (
	"context"
	"slices"
	"time"

	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/wait"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// LogMisfits logs each policy that fits no table once, when its catalogs have been listed. It ends when none is in doubt.
func (d *Desk) LogMisfits(ctx context.Context) {
	ctx = auth.With(ctx, auth.Local())
	logged := map[string]bool{}
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, time.Minute) {
		fits, err := d.unlogged(ctx, logged)
		// What is known of the lake may date from before a restart.
		if err == nil && slices.ContainsFunc(fits, func(fit fit) bool { return fit.misfit != nil }) {
			if err = d.Discover(ctx); err == nil {
				fits, err = d.unlogged(ctx, logged)
			}
		}
		for _, fit := range fits {
			if err == nil && fit.misfit != nil {
				d.Log.Warn("a policy fits no table", "place", fit.view.Place, "match", fit.view.Match, "remedy", fit.misfit.Remedy)
				logged[fit.misfit.Message] = true
			}
		}
		if err == nil && !slices.ContainsFunc(fits, func(fit fit) bool { return fit.doubt != nil }) {
			return
		}
		if wait.For(ctx, pause) != nil {
			return
		}
	}
}

func (d *Desk) unlogged(ctx context.Context, logged map[string]bool) ([]fit, error) {
	rules, err := d.Book.Read(d.Store.Read(ctx))
	if err != nil {
		return nil, err
	}
	fits, err := d.survey(ctx, rules, policy.Match{})
	return slices.DeleteFunc(fits, func(fit fit) bool { return logged[fit.misfit.GetMessage()] }), err
}
