package drain

import (
	"cmp"
	"context"
	"errors"

	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/executor/internal/placeholder"
)

// Loans is all that a drain leaves in the cluster only while it runs: steering taints, placeholders, and the protection of the nodes that came for them.
type Loans struct {
	Steering, Protection *nodes.Loans
	Placeholders         *placeholder.Client
}

// apply brings the cluster in line with the decision, before any of its pods is evicted.
func (l Loans) apply(ctx context.Context, next decision) error {
	if err := l.Steering.Set(ctx, next.room.steering(next.due)); err != nil {
		return err
	}
	if err := l.Protection.Set(ctx, next.scaling.protected); err != nil {
		return err
	}
	return cmp.Or(l.Placeholders.Delete(ctx, next.release), l.Placeholders.Create(ctx, next.ask))
}

// End removes what this process has left.
func (l Loans) End(ctx context.Context, scaledUp bool) (err error) {
	if scaledUp {
		_, err = l.Placeholders.Clear(ctx)
	}
	return errors.Join(err, l.Steering.Set(ctx, nil), l.Protection.Set(ctx, nil))
}

// Clear removes what an earlier process has left.
func (l Loans) Clear(ctx context.Context) error {
	_, err := l.Placeholders.Clear(ctx)
	return errors.Join(err, l.Steering.Clear(ctx), l.Protection.Clear(ctx))
}
