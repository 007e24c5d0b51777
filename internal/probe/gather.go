package probe

import (
	"context"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/comeback"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/words"
)

// Questions are the drafts to find out about.
type Questions struct {
	Drafts []cluster.Draft
	// OnlyReads leaves out the dry runs.
	OnlyReads bool
}

// Gather makes one dry run for each template, and looks up each object that the drafts need. The requests run side by side.
// What may not be asked, or gets no clear answer, is among the evidence's Gaps.
func (c *Client) Gather(ctx context.Context, q Questions) (comeback.Evidence, error) {
	found := &findings{dryRuns: map[cluster.TemplateID]comeback.DryRun{}, exists: map[cluster.Ref]bool{}, gaps: map[string]sets.Set[string]{}}
	dryRuns, err := c.chooseDryRuns(ctx, q, found)
	if err != nil {
		return comeback.Evidence{}, err
	}
	objects, err := c.chooseObjects(ctx, q.Drafts, dryRuns, found)
	if err != nil {
		return comeback.Evidence{}, err
	}
	var g errgroup.Group
	g.SetLimit(retry.NearInFlight)
	var failing breaker
	for _, draft := range q.Drafts {
		if dryRuns[draft.Template] == draft {
			delete(dryRuns, draft.Template)
			g.Go(func() error { return c.dryRun(ctx, draft, &failing, found) })
		}
	}
	var unreadable breaker
	for _, object := range objects {
		g.Go(func() error { return c.lookUp(ctx, object, &unreadable, found) })
	}
	err = g.Wait()
	return found.evidence(), err
}

// chooseDryRuns has the first draft of each template that the caller may try.
func (c *Client) chooseDryRuns(ctx context.Context, q Questions, found *findings) (map[cluster.TemplateID]cluster.Draft, error) {
	chosen := map[cluster.TemplateID]cluster.Draft{}
	if q.OnlyReads {
		return chosen, nil
	}
	rights := sets.New[Right]()
	for _, draft := range q.Drafts {
		rights.Insert(createPods(draft))
	}
	lacked, err := c.lacking(ctx, rights)
	for _, draft := range slices.Backward(q.Drafts) {
		if right := createPods(draft); lacked.Has(right) {
			found.addGap("your role may not make a dry run of creating a pod in", right.Namespace)
		} else {
			chosen[draft.Template] = draft
		}
	}
	return chosen, err
}

func createPods(draft cluster.Draft) Right {
	return Right{Verb: "create", Resource: string(cluster.Pods), Namespace: draft.Template.Owner.Namespace}
}

// chooseObjects lists those that the drafts need and the caller may read, but for those that a dry run speaks for.
func (c *Client) chooseObjects(ctx context.Context, drafts []cluster.Draft, dryRuns map[cluster.TemplateID]cluster.Draft, found *findings) ([]cluster.Ref, error) {
	rightTo := map[cluster.Ref]Right{}
	for draft := range sets.New(drafts...) {
		_, tried := dryRuns[draft.Template]
		for _, need := range draft.Needs() {
			if kind, named := cluster.NamedKindOf(need.Kind); named && (!kind.Admitted || !tried) {
				rightTo[need] = Right{Verb: "get", Group: kind.Group, Resource: string(kind.Resource), Namespace: need.Namespace}
			}
		}
	}
	lacked, err := c.lacking(ctx, sets.New(slices.Collect(maps.Values(rightTo))...))
	var objects []cluster.Ref
	for need, right := range rightTo {
		switch {
		case !lacked.Has(right):
			objects = append(objects, need)
		case right.Namespace == "":
			found.addGap("your role may not get", right.Resource)
		default:
			found.addGap("your role may not get "+right.Resource+" in", right.Namespace)
		}
	}
	return objects, err
}

// findings takes in the answers as they come.
type findings struct {
	mu      sync.Mutex
	dryRuns map[cluster.TemplateID]comeback.DryRun
	exists  map[cluster.Ref]bool
	// gaps has the start of each phrase, and the names that end it.
	gaps map[string]sets.Set[string]
}

func (f *findings) addDryRun(template cluster.TemplateID, answer comeback.DryRun) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.dryRuns[template] = answer
}

func (f *findings) addObject(object cluster.Ref, exists bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.exists[object] = exists
}

func (f *findings) addGap(phrase, name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.gaps[phrase] == nil {
		f.gaps[phrase] = sets.New[string]()
	}
	f.gaps[phrase].Insert(name)
}

func (f *findings) evidence() comeback.Evidence {
	evidence := comeback.Evidence{DryRuns: f.dryRuns, Exists: f.exists}
	for _, phrase := range slices.Sorted(maps.Keys(f.gaps)) {
		evidence.Gaps = append(evidence.Gaps, phrase+" "+words.Some(sets.List(f.gaps[phrase])))
	}
	return evidence
}
