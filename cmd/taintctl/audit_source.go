package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/taintctl/taintctl/executor"
	"github.com/taintctl/taintctl/internal/cluster"
)

// source is where audit and why got their snapshot.
type source struct {
	snapshot *cluster.Snapshot
	// config has no client when the snapshot came from a file.
	config executor.Config
	// confined is the one namespace that was read, if the role allowed no more.
	confined string
}

func snapshotFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("snapshot", "", "read the cluster from this `FILE`, saved by kubectl get (- for stdin)")
}

// readSource reads the file, or else the cluster. A role that may not list all pods gets those of the namespace.
func (a *app) readSource(ctx context.Context, file string, options cluster.Options, namespace string) (*source, error) {
	if file != "" {
		snapshot, err := a.readSnapshot(file)
		if err != nil {
			return nil, &executor.InputError{Err: err}
		}
		return &source{snapshot: snapshot}, nil
	}
	config, err := a.connect()
	if err != nil {
		return nil, err
	}
	if err := firstContact(ctx, config); err != nil {
		return nil, err
	}
	progress := a.loadingProgress()
	options.Progress = func(resource cluster.Resource, count int) {
		progress(executor.Loading{Resource: string(resource), Count: count})
	}
	src := &source{config: config}
	for {
		if src.snapshot, err = cluster.Load(ctx, config.Client, options); err != nil {
			return nil, fmt.Errorf("reading the cluster at %s: %w", config.Server, err)
		}
		switch {
		case !src.snapshot.Lacks(cluster.Pods):
			return src, nil
		case options.Namespace != "":
			return nil, fmt.Errorf("you may not list pods in namespace %s: pass --namespace with one that you may read, or --snapshot with a saved cluster",
				options.Namespace)
		}
		options.Namespace, src.confined = namespace, namespace
	}
}

// firstContact tells a cluster that is out of reach from a large one, for which a load waits and retries.
func firstContact(ctx context.Context, config executor.Config) error {
	const patience = 8 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := config.Client.Discovery().RESTClient().Get().AbsPath("/version").Do(ctx).Error()
	_, answered := errors.AsType[*apierrors.StatusError](err)
	switch {
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("the cluster at %s did not accept your credentials: log in again, or choose another with --context or --kubeconfig", config.Server)
	case err != nil && !answered:
		return fmt.Errorf("cannot reach the cluster at %s: %w\ncheck that it is up, choose another with --context or --kubeconfig, or pass --snapshot", config.Server, err)
	default:
		return nil
	}
}

func (a *app) readSnapshot(path string) (*cluster.Snapshot, error) {
	name, content := "stdin", a.in
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, fmt.Errorf("reading the snapshot: %w", err)
		}
		defer file.Close()
		name, content = path, file
	}
	return cluster.Read(name, content)
}
