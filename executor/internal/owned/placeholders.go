package owned

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/words"
)

// Placeholders are the pods that ask an autoscaler for room. The snapshot shows each write once it has returned.
type Placeholders struct {
	writer podWriter
	// namespaces has those that this process has written to.
	namespaces []string
}

// PlaceholdersOf lists those of the named plan.
func PlaceholdersOf(s *cluster.Snapshot, plan string) []*cluster.Pod {
	return slices.DeleteFunc(s.Placeholders(), func(pod *cluster.Pod) bool { return pod.Labels[cluster.PlaceholderOf] != plan })
}

// Ensure makes those of the pods that do not exist.
func (p *Placeholders) Ensure(ctx context.Context, pods []*corev1.Pod) error {
	var writes []func() error
	for _, pod := range pods {
		p.use(pod.Namespace)
		writes = append(writes, func() error {
			if err := p.writer.create(ctx, pod); err != nil {
				return fmt.Errorf("creating a placeholder pod in %s: %w", pod.Namespace, err)
			}
			return nil
		})
	}
	return p.write(ctx, writes)
}

// Delete removes the pods at once.
func (p *Placeholders) Delete(ctx context.Context, pods []*cluster.Pod) error {
	var writes []func() error
	for _, pod := range pods {
		p.use(pod.Namespace)
		writes = append(writes, func() error {
			if err := p.writer.delete(ctx, pod.Namespace, pod.Name, *metav1.NewDeleteOptions(0)); err != nil {
				return fmt.Errorf("deleting the placeholder pod %s: %w", pod.ID(), err)
			}
			return nil
		})
	}
	return p.write(ctx, writes)
}

func (p *Placeholders) clear(ctx context.Context) error {
	// A create whose reply was lost may have taken effect.
	if err := p.sync(ctx); err != nil {
		return p.left(err)
	}
	var pods []*cluster.Pod
	p.writer.cluster.View(func(snapshot *cluster.Snapshot) { pods = PlaceholdersOf(snapshot, p.writer.plan) })
	if err := p.Delete(ctx, pods); err != nil {
		return p.left(err)
	}
	p.namespaces = nil
	if len(pods) > 0 {
		p.writer.emit(event.Notice{Reason: event.ReasonNode, Message: "removed " + words.Count(len(pods), "placeholder pod")})
	}
	return nil
}

func (p *Placeholders) left(err error) error {
	return fmt.Errorf("placeholder pods may be left (%w); to remove them: %s", err,
		words.Shell("kubectl", "delete", "pods", "--all-namespaces", "--selector", cluster.PlaceholderOf+"="+p.writer.plan))
}

func (p *Placeholders) use(namespace string) {
	if !slices.Contains(p.namespaces, namespace) {
		p.namespaces = append(p.namespaces, namespace)
	}
}

func (p *Placeholders) write(ctx context.Context, writes []func() error) error {
	if len(writes) == 0 {
		return nil
	}
	var g errgroup.Group
	g.SetLimit(p.writer.retry.InFlight())
	for _, write := range writes {
		g.Go(write)
	}
	if err := g.Wait(); err != nil {
		return err
	}
	return p.sync(ctx)
}

func (p *Placeholders) sync(ctx context.Context) error {
	return p.writer.sync(ctx, live.Scope{PodsIn: p.namespaces})
}
