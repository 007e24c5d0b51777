package precheck

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/words"
)

// podStart is when a pod comes to need a node, as the end of a sentence.
type podStart string

const (
	onEviction podStart = ""
	onReturn   podStart = ", not even its own after the untaint"
	onRestart  podStart = " at its next restart"
	onCreation podStart = " when it next starts a pod"
	onRollout  podStart = " once its newest template takes effect"
)

// unplacedPod is a pod, next, for which the model has no node. The pod that it replaces may be nil.
type unplacedPod struct {
	workload       *cluster.Workload
	replaces, next *cluster.Pod
	fit            placement.Fit
	when           podStart
	// noNewNode says why no autoscaler can help a drain that scales up.
	noNewNode []string
	// queue has the Pending pods that were ahead of it.
	queue placement.Queue
}

// reportNoNode adds no-capacity, stranded or needs-nodes, and returns which.
func reportNoNode(intent *planIntent, s *cluster.Snapshot, model *placement.Model, u unplacedPod, found *findingSet) checks.Code {
	// A pod that starts later is Pending, and that is all that an autoscaler needs.
	if intent.scalesUp && u.when != onEviction && u.when != onReturn && couldGetNewNode(s, u.next) {
		found.add(checks.NeedsNodes, warning, u.workload, u.replaces, func() message { return describeNeed(intent, s, u.next, u.fit, u.when) })
		return checks.NeedsNodes
	}
	if u.fit.LacksRoom {
		found.add(checks.NoCapacity, blocker, u.workload, u.replaces, func() message { return withAutoscaler(s, u, describeNoCapacity(intent, model, u)) })
		return checks.NoCapacity
	}
	found.add(checks.Stranded, blocker, u.workload, u.replaces, func() message { return withAutoscaler(s, u, describeStranded(intent, s, u.next, u.fit, u.when)) })
	return checks.Stranded
}

func describeStranded(intent *planIntent, s *cluster.Snapshot, next *cluster.Pod, v placement.Fit, when podStart) message {
	msg := message{says: "would have no node to run on" + string(when), detail: whyNoNode(intent, next, v)}
	zones, _ := s.ZonesOf(next)
	opening := howToOpenNode(v, zones)
	switch {
	case !slices.ContainsFunc(v.Groups, intent.closedByPlan):
		msg.fix = opening + "."
	case when == onReturn:
		msg.fix = opening + ". The untaint lifts only what this plan added, so see to any other cordon or taint on its node."
	case len(intent.plan.Taints) == 0:
		msg.fix = remedy.Format("%s. If it may stay Pending until its node is back, waive this with %s.", opening, remedy.AcceptPending)
	case intent.evictsAll:
		msg.fix = remedy.Format("%s.%s", opening, remedy.Optional(remedy.PlanOnly(" If the node comes back, put the drain in an each with an untaint.")))
	case openNodesRefuse(v):
		msg.fix = opening + ". If it belongs on these nodes, add this toleration and roll it out first."
		msg.tolerations = intent.tolerationsFor(next.Spec)
	default:
		msg.fix = "add this toleration and roll it out first, or " + opening + "."
		msg.tolerations = intent.tolerationsFor(next.Spec)
	}
	if miss := intent.nearestMiss(next.Spec); miss != "" && len(msg.tolerations) > 0 {
		msg.detail = append(msg.detail, miss)
	}
	return msg
}

func describeWaitsForNode(intent *planIntent, d *displacedPod, v placement.Fit) message {
	msg := message{
		says:   "has no other node to run on, and stays Pending until its own is back",
		detail: whyNoNode(intent, d.next, v),
		fix:    remedy.Text("nothing, if it can be down that long. It must be Ready again before the next batch starts."),
	}
	if !d.move.Method.Leaves {
		msg.says = "has no other node to run on, so if it restarts it stays Pending until its own is back"
	}
	return msg
}

// whyNoNode gives the fit's lines, and says why the pod needs the nodes that the plan taints.
func whyNoNode(intent *planIntent, pod *cluster.Pod, v placement.Fit) []string {
	return refusalLines(v, func(g placement.Group) string {
		if !intent.closedByPlan(g) {
			return ""
		}
		agree := func(one, many string) string {
			if len(g.Nodes) == 1 {
				return one
			}
			return many
		}
		but := ", but this plan taints " + agree("it ", "them ") + g.Taint.ToString()
		cordons := len(intent.plan.Taints) == 0
		if cordons {
			but = ", but this plan cordons " + agree("it", "them")
		}
		switch {
		case refusedFor(v, placement.NodeName):
			return "is its nodeName" + but
		case refusedFor(v, placement.Volume):
			return "can reach its volume" + but
		case refusedFor(v, placement.NoDevice):
			return agree("has", "have") + " its devices" + but
		case refusedFor(v, placement.Selector):
			return agree("matches", "match") + " its selector " + labels.Set(pod.Spec.NodeSelector).String() + but
		case refusedFor(v, placement.NodeAffinity):
			return agree("matches", "match") + " its node affinity" + but
		case cordons:
			return agree("is", "are") + " cordoned"
		default:
			return agree("gets", "get") + " the taint " + g.Taint.ToString() + " from this plan"
		}
	})
}

func refusedFor(v placement.Fit, causes ...placement.Cause) bool {
	return slices.ContainsFunc(v.Groups, func(g placement.Group) bool { return slices.Contains(causes, g.Cause) })
}

// openNodesRefuse reports whether nodes that the pod asks for, and that the plan leaves open, refuse it.
// Making one of those fit is then a better fix than a toleration.
func openNodesRefuse(v placement.Fit) bool {
	return refusedFor(v, placement.AntiAffinity, placement.Spread, placement.PodAffinity, placement.HostPort, placement.AttachLimit, placement.TooSmall)
}

// howToOpenNode says how to open another node to the pod, beginning with the nodes that come closest.
func howToOpenNode(v placement.Fit, volumeZones []string) remedy.Text {
	forVolume := "move its data to a volume that another node can reach"
	if len(volumeZones) > 0 {
		forVolume = "add a node in " + strings.Join(volumeZones, " or ") + ", where its volume is"
	}
	ways := []struct {
		cause placement.Cause
		text  string
	}{
		{placement.ResourceClaim, "see to that resource claim"},
		{placement.ClaimError, "correct its resource claim, or the DeviceClass"},
		{placement.DeviceTaint, "add a node with such devices, or give back one that is tainted"},
		{placement.Spread, "set nodeTaintsPolicy: Honor on its topology spread constraint, or leave a node open in each domain"},
		{placement.AntiAffinity, "add a node, or make the anti-affinity preferred instead of required"},
		{placement.PodAffinity, "move the pods that it must run beside, or make its pod affinity preferred instead of required"},
		{placement.HostPort, "add a node, or free its host port on one"},
		{placement.AttachLimit, "add a node that can attach its volumes"},
		{placement.TooSmall, "add a node that is large enough, or lower its requests"},
		{placement.Feature, "add a node whose kubelet has that feature"},
		{placement.NodeName, "take nodeName out of its template"},
		{placement.Volume, forVolume},
		{placement.NoDevice, "add a node with such devices"},
		{placement.Selector, "change its nodeSelector"},
		{placement.NodeAffinity, "change its node affinity"},
	}
	for _, way := range ways {
		if refusedFor(v, way.cause) {
			return remedy.Text(way.text)
		}
	}
	return "leave a node open for it"
}

// refusalLines says why no node takes a pod, one aligned line for each cause, as in
// "4 nodes  do not match pool=batch". What reword returns for a group, unless empty, replaces the usual phrase.
func refusalLines(v placement.Fit, reword func(placement.Group) string) []string {
	const most = 5
	var counts, phrases []string
	for i, group := range v.Groups {
		if i == most && len(v.Groups) > most+1 {
			rest := 0
			for _, g := range v.Groups[most:] {
				rest += len(g.Nodes)
			}
			counts = append(counts, words.Count(rest, "node"))
			phrases = append(phrases, "refuse it for other reasons")
			break
		}
		phrase := cmp.Or(reword(group), group.Phrase(len(group.Nodes)))
		counts = append(counts, words.Count(len(group.Nodes), "node"))
		phrases = append(phrases, phrase)
	}
	width := 0
	for _, count := range counts {
		width = max(width, len(count))
	}
	var lines []string
	for i := range counts {
		lines = append(lines, fmt.Sprintf("%-*s  %s", width, counts[i], phrases[i]))
	}
	if v.Preempts {
		lines = append(lines, "it would fit only by preempting pods of lower priority")
	}
	return lines
}
