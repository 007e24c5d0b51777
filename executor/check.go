package executor

import (
	"context"
	"fmt"
	"io"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/manifest"
	"github.com/taintctl/taintctl/plan"
)

// CheckOptions tunes Check.
type CheckOptions struct {
	// Snapshot is a file saved by kubectl get. With it, no client is needed.
	Snapshot string
	// Manifests is a file or folder to treat as applied, and Namespace is for those of them that name none.
	Manifests, Namespace string
	// Stdin is read where a path is "-".
	Stdin    io.Reader
	Progress func(Loading)
}

// Check predicts what the plan would do, and writes nothing. An error that is the
// caller's mistake (a bad plan or file, the wrong context) is an *InputError.
func Check(ctx context.Context, c Config, p *plan.Plan, o CheckOptions) (*Preview, error) {
	p, err := vetted(p)
	if err != nil {
		return nil, err
	}
	s := newSession(c, p.Name, func(data EventData) {
		if loading, ok := data.(Loading); ok && o.Progress != nil {
			o.Progress(loading)
		}
	})
	f := &forecast{session: s, plan: p, readOnly: true, offline: o.Snapshot != ""}
	snapshot, err := f.load(ctx, o)
	if err != nil {
		return nil, err
	}
	if o.Manifests != "" {
		if err := manifest.Apply(snapshot, o.Manifests, o.Stdin, o.Namespace); err != nil {
			return nil, &InputError{err}
		}
	}
	f.view = func(read func(*cluster.Snapshot)) { read(snapshot) }
	return f.preview(ctx)
}

func (f *forecast) load(ctx context.Context, o CheckOptions) (*cluster.Snapshot, error) {
	if f.offline {
		snapshot, err := manifest.ReadSnapshot(o.Snapshot, o.Stdin)
		if err != nil {
			return nil, &InputError{err}
		}
		return snapshot, nil
	}
	if err := f.connect(ctx); err != nil {
		return nil, err
	}
	lease, err := f.readLease(ctx)
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	if looksHeld(lease) {
		f.known = append(f.known, runningElsewhere(f.name, holderOf(lease)))
	}
	snapshot, err := live.Load(ctx, f.Client, live.Options{Progress: f.progress()})
	if err != nil {
		return nil, fmt.Errorf("reading the cluster: %w", err)
	}
	return snapshot, nil
}
