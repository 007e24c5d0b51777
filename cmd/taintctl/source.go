package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/taintctl/taintctl/executor/event"

	"github.com/spf13/cobra"

	"github.com/taintctl/taintctl/executor"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/manifest"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/plan"
	"github.com/taintctl/taintctl/report"
)

// source is where a command that only reads got its snapshot.
type source struct {
	snapshot *cluster.Snapshot
	// config has no client when the snapshot came from a file.
	config executor.Config
	// clock is the API server's, or this machine's for a file.
	clock wallclock.Server
	// onlyNamespace is the one namespace that was read, if the role allowed no more.
	onlyNamespace string
}

func snapshotFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("snapshot", "", "read the cluster from this `FILE`, saved by kubectl get (- for stdin)")
}

// readSource reads the file, or else the cluster. A role that may not list all pods gets those of the namespace.
func (a *app) readSource(ctx context.Context, file string, options live.Options, namespace string) (*source, error) {
	if file != "" {
		snapshot, err := manifest.ReadSnapshot(file, a.in)
		if err != nil {
			return nil, &event.InputError{Err: err}
		}
		return &source{snapshot: snapshot}, nil
	}
	config, err := a.connect()
	if err != nil {
		return nil, err
	}
	if _, err := live.Reach(ctx, config.Client, config.Server); err != nil {
		return nil, err
	}
	progress := a.loadingProgress()
	options.Progress = func(resource cluster.Resource, count int) {
		progress(event.Loading{Resource: string(resource), Count: count})
	}
	src := &source{config: config}
	live.SetClock(ctx, config.Client, &src.clock)
	for {
		src.snapshot, err = live.Load(ctx, config.Client, options)
		if err != nil {
			return nil, fmt.Errorf("reading the cluster at %s: %w", config.Server, err)
		}
		switch {
		case !src.snapshot.Lacks(cluster.Pods):
			return src, nil
		case options.Namespace != "":
			return nil, fmt.Errorf("you may not list pods in namespace %s: pass --namespace with one that you may read, or --snapshot with a saved cluster",
				options.Namespace)
		}
		options.Namespace, src.onlyNamespace = namespace, namespace
	}
}

// planAndCluster reads a plan, and all of the cluster that it is for.
func (a *app) planAndCluster(ctx context.Context, path, snapshot string) (*plan.Plan, *source, error) {
	if path == "-" && snapshot == "-" {
		return nil, nil, usagef("only one of the plan and --snapshot can come from stdin")
	}
	p, err := a.loadPlan(path)
	if err != nil {
		return nil, nil, err
	}
	src, err := a.readSource(ctx, snapshot, live.Options{}, a.namespace())
	switch {
	case err != nil:
		return nil, nil, err
	case src.isOtherThan(p.Context):
		return nil, nil, usagef("plan %s is only for context %q, and this is %q: pass --context %[2]s, or change the plan's context", p.Name, p.Context, src.config.Context)
	case src.onlyNamespace != "" || src.snapshot.Lacks(cluster.Nodes):
		return nil, nil, errors.New("this needs the nodes, and the pods of every namespace: ask for the right to list them, or for a file to give to --snapshot")
	}
	return p, src, nil
}

// isOtherThan reports whether a plan for that context, which may be empty for any, is not for this cluster. A file has no context.
func (s *source) isOtherThan(name string) bool {
	return name != "" && s.config.Client != nil && name != s.config.Context
}

// loadingProgress tells how a read of the cluster is going, once it has taken a second.
func (a *app) loadingProgress() func(event.Loading) {
	var mu sync.Mutex
	start, log := time.Now(), report.NewLog(io.Discard, a.err, report.Invocation{})
	return func(loading event.Loading) {
		mu.Lock()
		defer mu.Unlock()
		if now := time.Now(); now.Sub(start) >= time.Second {
			log.Print(executor.Event{Time: now, Data: loading})
		}
	}
}
