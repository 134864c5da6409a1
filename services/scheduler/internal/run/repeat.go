package run

import (
	"context"
	"crypto/sha256"
	"fmt"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const maxKeyBytes = 256

// startOnce starts a run unless the caller has used the key for the table before.
func (r *Runner) startOnce(ctx context.Context, asked order, key string) (*seracv1.Run, error) {
	if len(key) > maxKeyBytes {
		return nil, fault.New(fault.Usage, "the idempotency key is %d bytes long, and the most is %d", len(key), maxKeyBytes)
	}
	asked.key = digestOf(auth.From(ctx).Name, asked.table.Name, key)
	asked.Arguments = digestOf(fmt.Sprintf("%d %t %t %t %q", asked.steps, asked.StepsNamed, asked.dryRun, asked.AllowDelete, asked.overrides))
	if earlier, err := r.repeated(ctx, asked); earlier != nil || err != nil {
		return earlier, err
	}
	started, startErr := r.start(ctx, asked)
	if startErr != nil {
		// What stood in the way may be the same request, sent twice at once.
		if earlier, err := r.repeated(ctx, asked); earlier != nil || err != nil {
			return earlier, err
		}
	}
	return started, startErr
}

func (r *Runner) repeated(ctx context.Context, asked order) (*seracv1.Run, error) {
	earlier, err := r.Store.Read(ctx).RunByKey(asked.key)
	if earlier == nil {
		return nil, err
	}
	at, err := positionOf(earlier)
	if err == nil && at.Arguments != asked.Arguments {
		return nil, fault.New(fault.Usage, "%s: the idempotency key started run %s, with other arguments", asked.table.Name, earlier.View.Id).
			WithRemedy("Use a new key for a new request.")
	}
	return earlier.View, err
}

func digestOf(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}
