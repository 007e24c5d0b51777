package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// The lengths at which lists are cut, so that a usual preview fits one screen.
const (
	fewNames  = 3
	someNames = 6
	someMoves = 5
)

// Preview gives all the sections, with the findings and the verdict last, where the eye rests.
func (i Invocation) Preview(p event.Preview) []Line {
	answers := paragraphs(i.Waivers(p.Plan, p.Findings), i.Annotations(p.Findings), i.fixHint(p.Findings))
	lines := slices.Concat(outline(p), Time(p), Moves(p.Report, someMoves), Landings(p.Report), Room(p.Report))
	whole := paragraphs(lines, Grouped(p.Findings, i.Verbose), answers, []Line{Verdict(p.Report)})
	if i.Verbose || p.Verdict != checks.Blocked || len(whole) <= longestBlocked {
		return whole
	}
	brief := slices.Concat(Cluster(p.Cluster), Plan(p), Targets(p), steps(p, false), Gates(p.Plan), Moves(p.Report, 0)[:1])
	return paragraphs(brief, blockersFirst(p.Findings), answers, []Line{Verdict(p.Report)})
}

// fixHint names the command that writes the missing tolerations, which needs a plan file.
func (i Invocation) fixHint(findings []checks.Finding) []Line {
	missing := func(f checks.Finding) bool { return f.Code == checks.MissingToleration && f.Severity == checks.Blocker }
	if i.Plan == "" || !slices.ContainsFunc(findings, missing) {
		return nil
	}
	return []Line{{Text: "`taintctl fix` writes the missing tolerations for Kustomize, and prints them for Helm."}}
}

// longestBlocked is the most lines that a blocked preview takes before it leaves out what can wait until it passes.
const longestBlocked = 45

// blockersFirst gives the blockers in full, and one line for all the other findings.
func blockersFirst(findings []checks.Finding) []Line {
	var blockers []checks.Finding
	var codes []string
	for _, f := range findings {
		if f.Severity == checks.Blocker {
			blockers = append(blockers, f)
		} else if !slices.Contains(codes, string(f.Code)) {
			codes = append(codes, string(f.Code))
		}
	}
	rest := "--verbose shows the whole preview"
	if len(codes) > 0 {
		rest += ", with its findings of " + Clean(strings.Join(codes, ", "))
	}
	return append(Grouped(blockers, true), Line{Head: GlyphWarn + " ", Text: rest, Tone: Warn})
}

// paragraphs puts an empty line between those that have lines.
func paragraphs(all ...[]Line) (lines []Line) {
	for _, paragraph := range all {
		if len(lines) > 0 && len(paragraph) > 0 {
			lines = append(lines, Line{})
		}
		lines = append(lines, paragraph...)
	}
	return lines
}

// outline is the part of a preview that needs no check.
func outline(p event.Preview) []Line {
	return slices.Concat(Cluster(p.Cluster), Plan(p), Targets(p), Waves(p), Gates(p.Plan), Notify(p.Plan))
}

// Cluster says where the run takes place.
func Cluster(c event.Cluster) []Line {
	facts := []string{c.Context, c.Server, c.Version}
	if c.Nodes > 0 {
		facts = append(facts, words.Count(c.Nodes, "node"))
	}
	facts = slices.DeleteFunc(facts, func(fact string) bool { return fact == "" })
	return labelled("Cluster", Clean(cmp.Or(strings.Join(facts, "  "), "unnamed")))
}

// Plan says what the plan writes, when it may run, and which run it continues.
func Plan(p event.Preview) []Line {
	var taints, replaced, labels []string
	for _, taint := range p.Plan.Taints {
		taints = append(taints, taint.String())
	}
	for _, old := range p.Plan.Replaces {
		replaced = append(replaced, old.String())
	}
	for _, key := range slices.Sorted(maps.Keys(p.Plan.Labels)) {
		labels = append(labels, key+"="+p.Plan.Labels[key])
	}
	text := p.Plan.Name
	if len(taints) > 0 {
		text += "  taint " + strings.Join(taints, ", ")
	}
	if len(replaced) > 0 {
		text += "  replaces " + strings.Join(replaced, ", ")
	}
	if len(labels) > 0 {
		text += "  label " + strings.Join(labels, ", ")
	}
	lines := labelled("Plan", Clean(text))
	lines = slices.Concat(lines, holders("Restores", "taken out by", p.Restores), unfinishedHooks(p.UnfinishedHooks))
	if len(p.Devices) > 0 {
		lines = append(lines, labelled("Devices", devicesOn(p.Nodes, p.Devices)+"; the node's other devices stay in service")...)
	}
	if len(p.DevicesOut) > 0 {
		lines = append(lines, labelled("Keeps", devicesOn(p.Nodes, p.DevicesOut)+" out of service; restore --device gives a device back")...)
	}
	if len(p.Uncordons) > 0 {
		lines = append(lines, labelled("Uncordons", Names(p.Uncordons, someNames)+", whose cordon taintctl did not set")...)
	}
	if p.Plan.Window != nil {
		lines = append(lines, labelled("Window", Clean(p.Plan.Window.String()))...)
	}
	if p.Plan.Limits.MaxUnavailable != nil && !slices.ContainsFunc(p.Plan.Steps, func(s plan.Step) bool { return s.Kind == plan.StepEach || s.AutoBatch }) {
		lines = append(lines, labelled("Limit", "none: maxUnavailable bounds an each, and this plan has no each")...)
	}
	if s := p.Resumes; s != nil {
		lines = append(lines, labelled("Resumes", Clean(fmt.Sprintf("run %s by %s, %s at wave %s", s.Run, s.By, s.State, waveOf(*s))))...)
	}
	return append(lines, labelled("Differs", CleanLines(strings.Join(p.Differs, "\n"))...)...)
}

// devicesOn reads like "gpu-0, gpu-1 on n1, gpu-3 on n2".
func devicesOn(nodes []string, byNode map[string][]string) string {
	var texts []string
	for _, node := range nodes {
		if devices := byNode[node]; len(devices) > 0 {
			texts = append(texts, strings.Join(devices, ", ")+" on "+node)
		}
	}
	return Names(texts, someNames)
}

// Targets names the nodes in rollout order, and those that an earlier attempt finished.
func Targets(p event.Preview) []Line {
	text := words.Count(len(p.Nodes), "node")
	// With no target and no finding that says so, the nodes could not be read.
	if len(p.Nodes) == 0 && !slices.ContainsFunc(p.Findings, func(f checks.Finding) bool { return f.Code == checks.NoNodes }) {
		text = "unknown nodes"
	}
	if selector := p.Plan.Nodes.Selector; selector != "" {
		text += " with " + Clean(selector)
	}
	if len(p.Nodes) > 0 {
		text += ": " + Names(p.Nodes, someNames)
	}
	texts := []string{text}
	if len(p.Done) > 0 {
		texts = append(texts, "already done: "+Names(p.Done, someNames))
	}
	if len(p.PassedOver) > 0 {
		texts = append(texts, "not in need of it: "+Names(p.PassedOver, someNames))
	}
	return slices.Concat(labelled("Targets", texts...), skips("Skips", p.Skipped), unprotected(p.Unprotected))
}

// skips names the nodes that are set aside, and why.
func skips(label string, all []checks.Skip) []Line {
	var texts []string
	for _, s := range all[:min(len(all), someNames)] {
		texts = append(texts, Clean(s.Node+": "+s.Cause))
	}
	if more := len(all) - someNames; more > 0 {
		texts = append(texts, fmt.Sprintf("and %d more (-o json lists them)", more))
	}
	return labelled(label, texts...)
}

// Time gives the least that the remaining waves take, where that is worth a line.
func Time(p event.Preview) []Line {
	if p.MinDuration.Duration < time.Minute {
		return nil
	}
	text := "at least " + Duration(p.MinDuration.Duration) + " of soaks and pauses"
	switch drains, runs := p.Plan.Has(plan.StepDrain), p.Plan.Has(plan.StepRun); {
	case drains && runs:
		text += ", plus the time to move pods and run hooks"
	case drains:
		text += ", plus the time to move pods"
	case runs:
		text += ", plus the time to run hooks"
	}
	if p.Plan.Asks() && len(p.PassedOver) == 0 {
		text += ", if every node needs the plan"
	}
	return labelled("Time", text)
}

// Notify names the webhooks' variables. Their values are never shown.
func Notify(p *plan.Plan) []Line {
	var texts []string
	for _, n := range p.Notify {
		var events []string
		for _, e := range []plan.NotifyEvent{plan.NotifyStarted, plan.NotifyWaiting, plan.NotifyFinished} {
			if n.Wants(e) {
				events = append(events, string(e))
			}
		}
		texts = append(texts, Clean("posts to $"+n.URLEnv+" when "+strings.Join(events, ", ")))
	}
	return labelled("Notify", texts...)
}

// Gates says what must hold after each wave. It shows the plan's commands in full, as they will run on this machine.
func Gates(p *plan.Plan) []Line {
	onFailure := "roll back"
	if p.OnFailure == plan.Halt {
		onFailure = "halt"
	}
	texts := []string{fmt.Sprintf("soak %s, timeout %s; on failure, %s", words.Duration(p.Gates.Soak), words.Duration(p.Gates.Timeout), onFailure)}
	for _, gate := range p.Gates.Commands {
		texts = append(texts, Clean(gate.Name)+": runs "+words.Shell(gate.Command...))
	}
	for _, gate := range p.Gates.Prometheus {
		text := fmt.Sprintf("%s: asks %s for %s", gate.Name, withoutPassword(gate.URL), gate.Query)
		if variables := gate.Variables(); len(variables) > 0 {
			text += ", sending $" + strings.Join(variables, ", $")
		}
		texts = append(texts, Clean(text))
	}
	return labelled("Gates", texts...)
}

// RollbackPreview says what a rollback would undo.
func RollbackPreview(p event.RollbackPreview) []Line {
	lines := slices.Concat(Cluster(p.Cluster), labelled("Rollback", Clean(p.Name+"  run "+p.Run)))
	if len(p.Nodes) == 0 {
		return append(lines, labelled("Undoes", "nothing: no node has changes of this run")...)
	}
	undone := slices.Clone(p.Nodes)
	for i, node := range undone {
		// The run found the node closed, and changed nothing there.
		if len(node.Changes) == 0 {
			undone[i].Changes = []string{"its hold"}
		}
	}
	lines = slices.Concat(lines, labelled("Undoes", changeTexts(undone)...),
		holders("Held", "also kept out by", p.Holders), holders("Reopens", "also drained by", p.Reopens))
	return paragraphs(lines, unfinishedHooks(p.UnfinishedHooks))
}

func unfinishedHooks(nodes []string) []Line {
	if len(nodes) == 0 {
		return nil
	}
	return []Line{{Head: GlyphWarn + " Unfinished hook  ", Tone: Warn, Text: Names(nodes, len(nodes)) + " may be half maintained, and will take pods again"}}
}
