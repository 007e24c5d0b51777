package executor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/kubectl/pkg/drain"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/process"
	"github.com/taintctl/taintctl/plan"
)

// askCluster adds the findings that take a request: claims, rights and admission.
func (f *forecast) askCluster(ctx context.Context, nodes map[string]*corev1.Node, namespaces []string, trials []trial) error {
	claimed, err := f.claims.onTargets(ctx, f.record.Targets, nil)
	if err != nil && !apierrors.IsForbidden(err) {
		return err
	}
	// A run that is under way won its claim when it began.
	if f.resumes && !f.record.Claiming {
		claimed = nil
	}
	for _, name := range f.record.Targets {
		if nodes[name] == nil || len(blockers(claimed)) > 0 {
			continue
		}
		if _, err := mark.Read(nodes[name], f.name); err != nil {
			return because(ReasonRecord, err.Error())
		}
		findings, err := f.claims.onNode(ctx, nodes[name])
		if err != nil {
			return err
		}
		claimed = append(claimed, findings...)
	}
	f.known = append(f.known, claimed...)

	missing, err := f.missingRights(ctx, f.plan, namespaces)
	if err != nil {
		return err
	}
	severity := checks.Blocker
	if f.readOnly {
		severity = checks.Warning
	}
	f.known = append(f.known, forbidden(missing, severity)...)
	if !slices.Contains(missing, right{Verb: "patch", Resource: "nodes"}) {
		f.known = append(f.known, f.dryRun(ctx, trials)...)
	}

	if hasStep(f.plan.Steps, plan.StepDrain) {
		if api, err := drain.CheckEvictionSupport(f.Client); err == nil && api.Empty() {
			f.known = append(f.known, checks.Finding{
				Code: checks.Forbidden, Severity: checks.Blocker, Nodes: []string{},
				Message: "this cluster does not serve the Eviction API, and taintctl never deletes a pod",
				Fix:     "Leave the drain out of the plan.",
			})
		}
	}
	return nil
}

func (f *forecast) missingExecutables() []checks.Finding {
	var commands [][]string
	for _, s := range stepsOf(f.plan.Steps, plan.StepRun) {
		commands = append(commands, s.Command)
	}
	for _, gate := range f.plan.Gates.Commands {
		commands = append(commands, gate.Command)
	}
	var findings []checks.Finding
	seen := map[string]bool{}
	for _, argv := range commands {
		_, err := process.Command{Argv: argv, Dir: f.plan.Dir}.Path()
		if err == nil || seen[argv[0]] {
			continue
		}
		seen[argv[0]] = true
		finding := checks.Finding{
			Code: checks.MissingExecutable, Severity: checks.Blocker, Nodes: []string{},
			Message: fmt.Sprintf("the plan runs %s, which is not executable", argv[0]),
			Fix:     "Make it executable.\nchmod +x " + argv[0],
		}
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound) {
			finding.Message = fmt.Sprintf("the plan runs %s, which was not found", argv[0])
			finding.Fix = "Install it or correct the name. A name with a slash is relative to the plan's folder, any other is looked for on the PATH, and no shell splits it."
		}
		findings = append(findings, finding)
	}
	return findings
}
