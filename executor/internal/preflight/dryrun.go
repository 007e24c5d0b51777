package preflight

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/wallclock"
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
func trials(ed nodeedit.Edits, targets []*corev1.Node, waves []plan.Wave, run mark.Run) []trial {
	edits := map[string][]nodeedit.Edit{}
	for _, w := range waves {
		ofWave := ed.Of(w)
		for _, name := range w.Nodes {
			edits[name] = append(edits[name], ofWave...)
		}
	}
	var trials []trial
	sampled := 0
	for _, node := range spread(targets) {
		if found := trialsOn(node, edits[node.Name], ed.Plan.Name, run); len(found) > 0 {
			trials = append(trials, found...)
			sampled++
			if sampled == sampleSize {
				break
			}
		}
	}
	// A dry run can try taking the taint off only where it is on already.
	if len(trials) > 0 {
		remove := ed.Removal(true)
		for _, node := range targets {
			if found := trialsOn(node, []nodeedit.Edit{remove}, ed.Plan.Name, run); len(found) > 0 {
				found[0].purpose += ", as a rollback would need to"
				return append(trials, found[0])
			}
		}
	}
	return trials
}

func trialsOn(node *corev1.Node, edits []nodeedit.Edit, name string, run mark.Run) []trial {
	// A dry run cannot lose anyone's write, so it needs no guard, and then meets no conflict.
	original := *node
	original.ResourceVersion = ""
	var trials []trial
	for _, e := range edits {
		edited, err := e.Apply(node, name, run)
		if err != nil || edited.Conflict != nil {
			break // The pre-check reports conflicts.
		}
		if patch := mark.Patch(&original, edited.Node); patch != nil && len(edited.Changes) > 0 {
			trials = append(trials, trial{node: node.Name, purpose: words.Some(mark.Phrases(edited.Changes)), patch: patch})
		}
		node = edited.Node
	}
	return trials
}

// spread reorders nodes so that the first few come from all over the list, which is sorted by zone.
func spread(all []*corev1.Node) []*corev1.Node {
	stride := max(1, len(all)/sampleSize)
	out := make([]*corev1.Node, 0, len(all))
	for offset := range stride {
		for i := offset; i < len(all); i += stride {
			out = append(out, all[i])
		}
	}
	return out
}

// dryRun puts the trials to RBAC and admission, and reports the first that each would not let through.
func (s *Server) dryRun(ctx context.Context, trials []trial) []checks.Finding {
	errs := make([]error, len(trials))
	var g errgroup.Group
	g.SetLimit(s.Store.Retry.InFlight())
	for i, t := range trials {
		g.Go(func() error {
			errs[i] = s.Store.Retry.DoUntil(ctx, wallclock.Now(), func(ctx context.Context) error {
				return nodes.PatchRequest(s.Store.API, t.node, t.patch).Param("dryRun", metav1.DryRunAll).Do(ctx).Error()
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
		if s.Store.Retry.Classify(err) != retry.Refused {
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
