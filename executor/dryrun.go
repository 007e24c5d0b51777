package executor

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// sampleSize is how many nodes get a dry run. Admission rarely tells one node of a pool from the next.
const sampleSize = 8

// trial is a patch that the plan or its rollback would send.
type trial struct {
	node, purpose string
	patch         []byte
}

// trials returns the patches that would take a sample of the nodes through the
// waves. There are none exactly when the waves would change no node.
func (ed editor) trials(nodes map[string]*corev1.Node, targets []string, waves []plan.Wave, run mark.Run) []trial {
	edits := map[string][]edit{}
	for _, w := range waves {
		ofWave := ed.of(w)
		for _, name := range w.Nodes {
			edits[name] = append(edits[name], ofWave...)
		}
	}
	var trials []trial
	sampled := 0
	for _, name := range spread(targets) {
		if found := ed.trialsOn(nodes[name], edits[name], run); len(found) > 0 {
			trials = append(trials, found...)
			if sampled++; sampled == sampleSize {
				break
			}
		}
	}
	// A dry run can try taking the taint off only where it is on already.
	if len(trials) > 0 {
		remove := ed.untaint(plan.Wave{Action: plan.Step{Adopt: true}})
		for _, name := range targets {
			if found := ed.trialsOn(nodes[name], []edit{remove}, run); len(found) > 0 {
				found[0].purpose += ", as a rollback would need to"
				return append(trials, found[0])
			}
		}
	}
	return trials
}

func (ed editor) trialsOn(node *corev1.Node, edits []edit, run mark.Run) []trial {
	if node == nil {
		return nil
	}
	// A dry run cannot lose anyone's write, so it needs no guard, and then meets no conflict.
	original := *node
	original.ResourceVersion = ""
	var trials []trial
	for _, e := range edits {
		edited, changes, err := e.apply(node, ed.plan.Name, run)
		if err != nil {
			break // The pre-check reports conflicts.
		}
		if patch := mark.Patch(&original, edited); patch != nil && len(changes) > 0 {
			trials = append(trials, trial{node: node.Name, purpose: words.Some(phrases(changes)), patch: patch})
		}
		node = edited
	}
	return trials
}

// spread reorders names so that the first few come from all over the list, which is sorted by zone.
func spread(names []string) []string {
	stride := max(1, len(names)/sampleSize)
	out := make([]string, 0, len(names))
	for offset := range stride {
		for i := offset; i < len(names); i += stride {
			out = append(out, names[i])
		}
	}
	return out
}

// dryRun puts the trials to RBAC and admission, and reports the first that each would not let through.
func (s *session) dryRun(ctx context.Context, trials []trial) []checks.Finding {
	errs := make([]error, len(trials))
	var g errgroup.Group
	g.SetLimit(concurrency)
	for i, t := range trials {
		g.Go(func() error {
			errs[i] = s.api.doUntil(ctx, now(), func(ctx context.Context) error {
				return nodePatch(s.Client, t.node, t.patch).Param("dryRun", metav1.DryRunAll).Do(ctx).Error()
			})
			return nil
		})
	}
	_ = g.Wait() // The errors are in errs.

	var findings []checks.Finding
	for i, err := range errs {
		if err == nil || apierrors.IsNotFound(err) {
			continue
		}
		t := trials[i]
		f := checks.Finding{
			Code: checks.Forbidden, Severity: checks.Blocker, Nodes: []string{t.node},
			Message: fmt.Sprintf("The API server refused a dry run on node %s of %s\n%v", t.node, t.purpose, err),
			Fix:     "ask the owner of that admission policy to allow the change, or change the plan.",
		}
		if s.api.classify(err) != refused {
			f.Code, f.Severity = checks.Unchecked, checks.Warning
			f.Message = fmt.Sprintf("A dry run on node %s failed, so admission may yet refuse the change\n%v", t.node, err)
			f.Fix = "check that the cluster's admission webhooks are up."
		}
		if !slices.ContainsFunc(findings, func(old checks.Finding) bool { return old.Code == f.Code }) {
			findings = append(findings, f)
		}
	}
	return findings
}
