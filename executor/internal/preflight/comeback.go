package preflight

import (
	"context"
	"fmt"
	"maps"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/precheck"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/comeback"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/probe"
	"github.com/taintctl/taintctl/plan"
)

// mostTemplatesInACheck keeps a check cheap enough for every pull request. Each dry run passes through all of admission, webhooks included.
const mostTemplatesInACheck = 100

// withEvidence adds what the API server says of the replacements that the input's waves call for. A saved cluster has none.
func (c *Checker) withEvidence(ctx context.Context, in precheck.Input) (_ precheck.Input, err error) {
	if c.Server == nil {
		return in, nil
	}
	var drafts []cluster.Draft
	c.View(func(snapshot *cluster.Snapshot) {
		in.Snapshot = snapshot
		drafts = precheck.Drafts(in)
	})
	var untried []string
	if c.ReadOnly {
		drafts, untried = firstTemplates(drafts, mostTemplatesInACheck)
	}
	in.Evidence, err = c.Server.Probe.Gather(ctx, probe.Questions{Drafts: drafts})
	in.Evidence.Gaps = append(in.Evidence.Gaps, untried...)
	if c.dryRuns == nil {
		c.dryRuns = map[cluster.TemplateID]comeback.DryRun{}
	}
	maps.Copy(c.dryRuns, in.Evidence.DryRuns)
	return in, err
}

// firstTemplates keeps the drafts of that many templates, and says so if it has left any out.
func firstTemplates(drafts []cluster.Draft, most int) (kept []cluster.Draft, gaps []string) {
	rank := map[cluster.TemplateID]int{}
	for _, draft := range drafts {
		if _, seen := rank[draft.Template]; !seen {
			rank[draft.Template] = len(rank)
		}
		if rank[draft.Template] < most {
			kept = append(kept, draft)
		}
	}
	if len(rank) > most {
		gaps = append(gaps, fmt.Sprintf("a check tries %d of the %d templates that move; a rollout tries them all before it begins", most, len(rank)))
	}
	return kept, gaps
}

// Rules returns those of a drain wave, with all that the checks so far have learned from the API server.
func (c *Checker) Rules(w plan.Wave) move.Rules {
	return move.RulesOf(c.Plan, w, c.Refusals).At(c.Clock.Now()).Knowing(comeback.Evidence{DryRuns: c.dryRuns})
}

// CheckReturn asks afresh about pods that are about to be evicted first. It fails with the blockers of those that could not come back,
// and returns those that must wait for a webhook, each with the cause.
func (c *Checker) CheckReturn(ctx context.Context, pods []*cluster.Pod) (held map[*cluster.Pod]string, err error) {
	var drafts []cluster.Draft
	c.View(func(snapshot *cluster.Snapshot) {
		for _, pod := range pods {
			if draft, known := snapshot.DraftOf(pod); known && comeback.AtStake(snapshot, pod) {
				drafts = append(drafts, draft)
			}
		}
	})
	evidence, err := c.Server.Probe.Gather(ctx, probe.Questions{Drafts: drafts})
	if err != nil {
		return nil, err
	}
	var blockers []checks.Finding
	c.View(func(snapshot *cluster.Snapshot) {
		held, blockers = precheck.BeforeEviction(c.Plan, snapshot, evidence, pods)
	})
	return held, failure.Blocked(blockers)
}
