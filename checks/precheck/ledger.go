package precheck

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/catalog"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// gravity is how much a finding weighs before waivers.
type gravity int

const (
	warns gravity = iota
	blocks
	// bars is a blocker that no waiver lifts, though its code can be waived in other cases.
	bars
)

// wording is what a finding says.
type wording struct {
	// says follows the workload's name. With no workload it is the whole first line.
	says   string
	detail []string
	fix    string
	paste  []string
}

// ledger gathers what the simulation finds, pod by pod, into one finding for each code and workload.
type ledger struct {
	plan    *plan.Plan
	entries map[entryKey]*entry
	general []checks.Finding
}

type entryKey struct {
	code     checks.Code
	workload cluster.Ref
}

type entry struct {
	wording
	workload *cluster.Workload
	gravity  gravity
	pods     map[*cluster.Pod]bool
	nodes    map[string]bool
}

// raise records a finding about a workload, and about one of its pods unless that is nil.
// The first of the gravest cases words it, so word is not called for the others.
func (l *ledger) raise(code checks.Code, g gravity, w *cluster.Workload, pod *cluster.Pod, word func() wording) {
	key := entryKey{code, w.Ref}
	e := l.entries[key]
	if e == nil || g > e.gravity {
		e = &entry{wording: word(), workload: w, gravity: g, pods: map[*cluster.Pod]bool{}, nodes: map[string]bool{}}
		l.entries[key] = e
	}
	if pod != nil && g == e.gravity {
		e.pods[pod] = true
		if pod.Node != "" {
			e.nodes[pod.Node] = true
		}
	}
}

// raiseGeneral records a finding that is about no workload.
func (l *ledger) raiseGeneral(code checks.Code, g gravity, nodes []string, said wording) {
	l.general = append(l.general, l.finding(code, g, nil, nodes, said))
}

func (l *ledger) finding(code checks.Code, g gravity, w *cluster.Workload, nodes []string, said wording) checks.Finding {
	f := checks.Finding{
		Code:     code,
		Severity: checks.Blocker,
		Nodes:    append([]string{}, nodes...),
		Message:  strings.Join(append([]string{said.says}, said.detail...), "\n"),
		Fix:      strings.Join(append([]string{said.fix}, said.paste...), "\n"),
	}
	slices.Sort(f.Nodes)
	if w != nil {
		f.Workload, f.Kind = w.Top.ID(), w.Top.Kind
	}
	switch {
	case g != bars && waiver.For(l.plan, code, w) != nil:
		f.Severity = checks.Allowed
	case g == warns:
		f.Severity = checks.Warning
	}
	return f
}

// findings gives all that was raised, and the known findings, gravest first.
func (l *ledger) findings(known []checks.Finding) []checks.Finding {
	var all []checks.Finding
	for key, e := range l.entries {
		if l.outweighed(key, e) {
			continue
		}
		said := e.wording
		said.says = e.subject() + " " + said.says
		all = append(all, l.finding(key.code, e.gravity, e.workload, slices.Collect(maps.Keys(e.nodes)), said))
	}
	slices.SortFunc(all, findingOrder)
	all = slices.Concat([]checks.Finding{}, joinByOwner(all), l.general, known)
	for i := range all {
		if all[i].Nodes == nil {
			all[i].Nodes = []string{}
		}
	}
	slices.SortFunc(all, findingOrder)
	return append([]checks.Finding{}, all...)
}

// outweighed reports whether a warning only repeats a graver finding about the same workload.
func (l *ledger) outweighed(key entryKey, e *entry) bool {
	graver := map[checks.Code]checks.Code{checks.Downtime: checks.Stranded, checks.DaemonSetExcluded: checks.DaemonSetEvicted}[key.code]
	return e.gravity == warns && l.entries[entryKey{graver, key.workload}] != nil
}

// subject reads like "Deployment shop/checkout (3 pods)".
func (e *entry) subject() string {
	w := e.workload
	var notes []string
	if len(e.pods) > 0 && w.Kind != cluster.KindPod {
		notes = append(notes, words.Count(len(e.pods), "pod"))
	}
	if w.Top != w.Ref {
		notes = append(notes, "part of "+w.Top.String())
	}
	if len(notes) == 0 {
		return w.String()
	}
	return w.String() + " (" + strings.Join(notes, ", ") + ")"
}

// joinByOwner folds sorted findings that share a code and a top owner into the gravest of them.
// The others stay as lines of detail, unless a waiver or a lesser severity sets them apart.
func joinByOwner(sorted []checks.Finding) []checks.Finding {
	type owner struct {
		code           checks.Code
		kind, workload string
	}
	var joined []checks.Finding
	places := map[owner]int{}
	for _, f := range sorted {
		key := owner{f.Code, f.Kind, f.Workload}
		i, seen := places[key]
		if !seen {
			places[key] = len(joined)
			joined = append(joined, f)
			continue
		}
		if first := &joined[i]; first.Severity == f.Severity {
			first.Message += "\nalso: " + f.Message
			first.Nodes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(first.Nodes, f.Nodes))))
		}
	}
	return joined
}

// findingOrder puts blockers first, and among them the faults of the plan before those of its workloads.
func findingOrder(a, b checks.Finding) int {
	severities := []checks.Severity{checks.Blocker, checks.Warning, checks.Allowed}
	if a.Severity != b.Severity {
		return cmp.Compare(slices.Index(severities, a.Severity), slices.Index(severities, b.Severity))
	}
	if a.Code != b.Code {
		rank := func(code checks.Code) int {
			return slices.IndexFunc(catalog.Findings(), func(f catalog.Finding) bool { return f.Code == string(code) })
		}
		return cmp.Compare(rank(a.Code), rank(b.Code))
	}
	return cmp.Or(cmp.Compare(a.Workload, b.Workload), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Message, b.Message))
}
