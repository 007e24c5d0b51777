package precheck

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/catalog"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// severity is how serious a finding is before waivers.
type severity int

const (
	warning severity = iota
	// waived is a blocker that waivers of its parts have lifted.
	waived
	blocker
	// planOnly is a blocker that the plan could waive and does not. No annotation lifts it.
	planOnly
	// unwaivable is a blocker that no waiver lifts, though its code can be waived in other cases.
	unwaivable
)

// message is what a finding says.
type message struct {
	// says follows the workload's name. With no workload it is the whole first line.
	says   string
	detail []string
	fix    remedy.Phrase
	// lead introduces paste, and is left out with it.
	lead  string
	paste []remedy.Phrase
	// tolerations are pasted too. They are kept apart because the plan's policy may refuse them.
	tolerations []remedy.Phrase
	// waive, as in "To lose it", ends the fix with the waiver.
	waive string
	// volumes limits that waiver to them.
	volumes []string
}

// findingSet gathers what the simulation finds, pod by pod, into one finding for each code and workload.
type findingSet struct {
	plan     *plan.Plan
	snapshot *cluster.Snapshot
	entries  map[entryKey]*entry
	general  []checks.Finding
}

type entryKey struct {
	code     checks.Code
	workload cluster.Ref
}

type entry struct {
	message  message
	workload *cluster.Workload
	severity severity
	reach    checks.Reach
	pods     map[*cluster.Pod]bool
	nodes    map[string]bool
}

func newFindingSet(p *plan.Plan, s *cluster.Snapshot) *findingSet {
	return &findingSet{plan: p, snapshot: s, entries: map[entryKey]*entry{}}
}

// add records a finding about a workload, and about one of its pods unless that is nil.
// The first of the most severe cases gives the message, so describe is not called for the others.
func (s *findingSet) add(code checks.Code, level severity, w *cluster.Workload, pod *cluster.Pod, describe func() message) {
	key := entryKey{code, w.Ref}
	e := s.entries[key]
	if e == nil || level > e.severity {
		e = &entry{message: describe(), workload: w, severity: level, reach: reachOf(s.snapshot, pod), pods: map[*cluster.Pod]bool{}, nodes: map[string]bool{}}
		s.entries[key] = e
	}
	if pod != nil && level == e.severity {
		e.pods[pod] = true
		if pod.Node != "" {
			e.nodes[pod.Node] = true
		}
	}
}

// take removes the entries of the code and severity that no waiver covers, if there are at least so many, and returns their workloads and nodes.
func (s *findingSet) take(code checks.Code, level severity, atLeast int) (workloads, nodes []string) {
	taken := func(key entryKey, e *entry) bool {
		return key.code == code && e.severity == level && waiver.For(s.plan, code, e.workload) == nil
	}
	for key, e := range s.entries {
		if taken(key, e) {
			workloads, nodes = append(workloads, e.workload.Top.ID()), slices.AppendSeq(nodes, maps.Keys(e.nodes))
		}
	}
	if len(workloads) < atLeast {
		return nil, nil
	}
	maps.DeleteFunc(s.entries, taken)
	return slices.Compact(slices.Sorted(slices.Values(workloads))), slices.Compact(slices.Sorted(slices.Values(nodes)))
}

// blockers returns the entries with these codes that block, and that the plan does not waive.
func (s *findingSet) blockers(codes ...checks.Code) (entries []*entry) {
	for key, e := range s.entries {
		blocks := e.severity > blocker || e.severity == blocker && waiver.For(s.plan, key.code, e.workload) == nil
		if blocks && slices.Contains(codes, key.code) {
			entries = append(entries, e)
		}
	}
	return entries
}

func reachOf(s *cluster.Snapshot, pod *cluster.Pod) checks.Reach {
	switch {
	case pod == nil:
	case pod.Spec.Critical(), pod.Namespace == metav1.NamespaceSystem:
		return checks.ServesCluster
	case s.BehindService(pod), s.Lacks(cluster.Services) && pod.Ports:
		return checks.ServesTraffic
	}
	return checks.ServesItself
}

// addGeneral records a finding that is about no workload.
func (s *findingSet) addGeneral(code checks.Code, level severity, nodes []string, msg message) {
	s.general = append(s.general, s.finding(code, level, nil, nodes, msg))
}

func (s *findingSet) finding(code checks.Code, level severity, w *cluster.Workload, nodes []string, msg message) checks.Finding {
	var kind, workload string
	if w != nil {
		kind, workload = w.Top.Kind, w.Top.ID()
	}
	fix := &remedy.Fix{Advice: msg.fix, Lead: msg.lead, Paste: slices.Concat(msg.paste, msg.tolerations)}
	if len(msg.tolerations) > 0 && refusedByPolicy(s.plan, w) {
		const exception = " With the toleration, it must also be in the plan's exceptions, or the plan's policy would refuse its pods."
		fix.Advice = remedy.Format("%s%s", msg.fix, remedy.Optional(remedy.PlanOnly(exception)))
	}
	if msg.waive != "" {
		offer := waiver.Of(code, workload)
		offer.Volumes = msg.volumes
		fix.Lead, fix.Waiver = msg.waive, &offer
		if level != planOnly {
			fix.Annotation = annotationFor(w, code, msg.volumes)
		}
	}
	f := checks.Finding{
		Code:     code,
		Severity: checks.Blocker,
		Workload: workload,
		Kind:     kind,
		Waivable: fix.Waiver != nil,
		Volumes:  msg.volumes,
		Nodes:    append([]string{}, nodes...),
		Message:  words.Lines(append([]string{msg.says}, msg.detail...)...),
		Fix:      fix.String(),
		Remedy:   fix,
	}
	slices.Sort(f.Nodes)
	switch {
	case level == waived, level <= blocker && waiver.For(s.plan, code, w) != nil:
		f.Severity = checks.Allowed
	case level == warning:
		f.Severity = checks.Warning
	case w != nil && f.Waivable:
		if void := waiver.Void(w); len(void) > 0 {
			f.Message += fmt.Sprintf("\n%q in its %s waives nothing: that takes codes which it can waive, separated by spaces", strings.Join(void, " "), cluster.AllowAnnotation)
		}
	}
	return f
}

// annotationFor takes a workload that may be nil.
func annotationFor(w *cluster.Workload, code checks.Code, volumes []string) *remedy.Annotation {
	if w == nil || !w.Annotatable() || catalog.Of(string(code)).Annotation != catalog.Offered {
		return nil
	}
	return &remedy.Annotation{
		Object: strings.ToLower(w.Kind) + "/" + w.Name, Namespace: w.Namespace,
		Has: strings.Join(w.Allowed.Own, " "), Add: strings.TrimSuffix(string(code)+":"+strings.Join(volumes, ","), ":"),
	}
}

// sorted gives all that was added, and the known findings, most severe first.
func (s *findingSet) sorted(known []checks.Finding) []checks.Finding {
	var all []checks.Finding
	for key, e := range s.entries {
		if s.redundant(key, e) {
			continue
		}
		msg := e.message
		msg.says = e.subject() + " " + msg.says
		f := s.finding(key.code, e.severity, e.workload, slices.Collect(maps.Keys(e.nodes)), msg)
		f.Reach = e.reach
		all = append(all, f)
	}
	order := findingOrder()
	slices.SortFunc(all, order)
	all = slices.Concat([]checks.Finding{}, joinByOwner(all), s.general, known)
	for i := range all {
		if all[i].Nodes == nil {
			all[i].Nodes = []string{}
		}
	}
	slices.SortFunc(all, order)
	return append([]checks.Finding{}, all...)
}

// redundant reports whether a warning only repeats a more severe finding about the same workload.
func (s *findingSet) redundant(key entryKey, e *entry) bool {
	stronger := map[checks.Code]checks.Code{checks.Downtime: checks.Stranded, checks.DaemonSetExcluded: checks.DaemonSetEvicted, checks.ScratchData: checks.LocalData}[key.code]
	return e.severity == warning && s.entries[entryKey{stronger, key.workload}] != nil
}

// subject reads like "Deployment shop/checkout (3 pods)".
func (e *entry) subject() string {
	w := e.workload
	var notes []string
	if len(e.pods) > 0 && w.Kind != cluster.KindPod {
		notes = append(notes, words.Count(len(e.pods), "pod"))
	}
	if w.Top.Kind == cluster.KindPod && w.Top != w.Ref {
		return fmt.Sprintf("%s owns %s, and each", w.Top, words.Count(len(e.pods), "pod"))
	}
	if w.Top != w.Ref {
		notes = append(notes, "part of "+w.Top.String())
	}
	if len(notes) == 0 {
		return w.String()
	}
	return w.String() + " (" + strings.Join(notes, ", ") + ")"
}

// joinByOwner folds sorted findings that share a code and a top owner into the most severe of them.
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

// findingOrder puts blockers first, and then follows the catalog's order of codes.
func findingOrder() func(a, b checks.Finding) int {
	severities := []checks.Severity{checks.Blocker, checks.Warning, checks.Allowed}
	ranks := map[checks.Code]int{}
	for i, kind := range catalog.Findings() {
		ranks[checks.Code(kind.Code)] = i + 1
	}
	return func(a, b checks.Finding) int {
		return cmp.Or(
			cmp.Compare(slices.Index(severities, a.Severity), slices.Index(severities, b.Severity)), cmp.Compare(ranks[a.Code], ranks[b.Code]),
			cmp.Compare(a.Workload, b.Workload), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Message, b.Message))
	}
}
