package precheck

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// checkPodReturns adds pod-returns for a pod that the drain takes off a node that would take its replacement.
// It runs before NoExecute is written, when only NoSchedule and the cordon keep pods off.
func checkPodReturns(intent *planIntent, s *cluster.Snapshot, model *placement.Model, rules move.Rules, d *displacedPod, found *findingSet) {
	if d.next == nil {
		return
	}
	if intent.plan.Devices != nil {
		checkDeviceIsFreed(s, rules, d, found)
		return
	}
	spec, drain := d.next.Spec, rules.Wave.Action
	// NoExecute leaves a pod with nodeName no node at all, which is the finding that matters.
	bypasses := spec.NodeName == d.from && drain.Effect != corev1.TaintEffectNoExecute
	if !bypasses && !move.ToleranceOf(spec, intent.plan.Taints, corev1.TaintEffectNoSchedule).Forever {
		return
	}
	// A template that has gained the toleration gives a pod that may stay.
	if !intent.reboots && !rules.Of(s, d.workload, d.next).Method.Leaves {
		return
	}
	if slices.ContainsFunc(model.Refusals(d.next, d.from), func(r placement.Refusal) bool { return r.Cause != placement.NoRoom }) {
		return
	}
	found.add(checks.PodReturns, blocker, d.workload, d.origin, func() message { return describeReturn(intent, model.Node(d.from), drain, d) })
}

func describeReturn(intent *planIntent, node *corev1.Node, drain plan.Step, d *displacedPod) message {
	spec := d.next.Spec
	var taint corev1.Taint
	if len(intent.plan.Taints) > 0 {
		taint = intent.plan.Taints[0].With(corev1.TaintEffectNoSchedule)
	}
	msg := message{says: "could land back on the node that it is evicted from", waive: "To evict it once and let it be"}
	cordon := remedy.FirstOf(remedy.Set(remedy.On(remedy.Cordon)), remedy.Text("cordon the nodes first"))
	switch {
	case spec.NodeName != "":
		msg.detail = []string{"its template sets nodeName, which bypasses the scheduler"}
		msg.fix = remedy.Text("take nodeName out of its template.")
	case len(intent.plan.Taints) == 0:
		msg.detail = []string{"it tolerates the cordon"}
		msg.fix = remedy.Text("narrow its tolerations to the taints that it needs, and roll that out first.")
	case node.Spec.Unschedulable:
		msg.detail = []string{"it tolerates both " + taint.ToString() + " and the cordon"}
		msg.fix = remedy.Text("narrow its tolerations to the taints that it needs, and roll that out first.")
	case drain.EvictAll || intent.toleratesForever(spec):
		msg.detail = []string{"it tolerates " + taint.ToString() + ", and the drain does not cordon"}
		msg.fix = remedy.Format("%s.", cordon)
	case move.ToleranceOf(spec, intent.plan.Taints, corev1.TaintEffectNoExecute).Lasts > 0:
		msg.detail = []string{"it tolerates " + taint.ToString() + ", and NoExecute only for a while"}
		msg.fix = remedy.Format("%s, or take NoSchedule out of its tolerations.", cordon)
		msg.waive = ""
	default:
		msg.detail = []string{"it tolerates " + taint.ToString() + " but not NoExecute, which is written last"}
		msg.fix = remedy.Format("if it must go, %s. If it belongs there, add this toleration and roll it out first.", cordon)
		msg.waive = ""
		msg.tolerations = intent.tolerationsFor(spec)
	}
	return msg
}

// checkLeftBehind adds pods-remain for a pod that the drain skips and its NoExecute would delete.
func checkLeftBehind(intent *planIntent, self string, drain plan.Step, d *displacedPod, found *findingSet) {
	if !move.Hits(intent.plan, drain, d.pod) {
		return
	}
	checkSelf(self, d, "NoExecute would delete it", found)
	found.add(checks.PodsRemain, unwaivable, d.workload, d.origin, func() message {
		return message{
			says:        "is left by the drain, and NoExecute would delete it without regard to any budget",
			detail:      []string{"it " + d.move.Why()},
			fix:         remedy.Format("%s, %s, or add this toleration and roll it out first.", includeInDrain(d.move.Reason), useNoSchedule()),
			tolerations: intent.tolerationsFor(d.pod.Spec),
		}
	})
}

// checkReboot adds pods-remain for the pods of a node that reboots. kept says why a drain has left them.
func checkReboot(self string, pods []*displacedPod, kept map[*cluster.Pod]stay, found *findingSet) {
	for _, d := range pods {
		// A replacement that may be scheduled here has been reported as one that returns.
		if d.pod == d.origin {
			checkSelf(self, d, "the reboot would end it", found)
			found.add(checks.PodsRemain, blocker, d.workload, d.origin, func() message { return describeReboot(d, kept) })
		}
	}
}

func describeReboot(d *displacedPod, kept map[*cluster.Pod]stay) message {
	msg := message{says: "would still be running when its node reboots", waive: "To let it go down with the node"}
	stays, drained := kept[d.pod]
	switch {
	case !drained:
		msg.detail = []string{"no drain comes before the reboot"}
		msg.fix = remedy.PlanOnly("put drain: {evict: all} before the run.")
	case stays.reason == move.LabelledSkip, stays.reason == move.NotSelected:
		msg.detail = []string{"it " + stays.why}
		msg.fix = remedy.Format("%s.", includeInDrain(stays.reason))
	default:
		msg.detail = []string{"it " + stays.why + ", so the drain leaves it"}
		msg.fix = remedy.PlanOnly("set evict: all on the drain.")
	}
	return msg
}

// includeInDrain says how to have a drain take a pod that its label or the drain's selector keeps out.
func includeInDrain(reason move.Reason) remedy.Phrase {
	if reason == move.NotSelected {
		return remedy.Format("take %s off the drain", remedy.PodSelector)
	}
	return remedy.Text("remove that label")
}

func useNoSchedule() remedy.Phrase {
	effect := remedy.Setting{Option: remedy.Effect, Value: string(corev1.TaintEffectNoSchedule)}
	return remedy.FirstOf(remedy.Format("drain with %s", effect), remedy.Text("use the effect NoSchedule"))
}

// checkDaemonSets reports what a hard effect does to the DaemonSets of a node.
func checkDaemonSets(intent *planIntent, daemons []daemonPod, wave plan.Wave, effect corev1.TaintEffect, found *findingSet) {
	for _, d := range daemons {
		running, template := move.ToleranceOf(d.running, intent.plan.Taints, effect), move.ToleranceOf(d.template, intent.plan.Taints, effect)
		switch {
		case effect == corev1.TaintEffectNoSchedule:
			if !template.Forever && !intent.retires {
				found.add(checks.DaemonSetExcluded, warning, d.workload, d.pod, func() message {
					if wave.Returns {
						return describeDaemonSet(intent, d, "keeps running, but a pod of it that is deleted does not come back until the untaint")
					}
					return describeDaemonSet(intent, d, "keeps running, but a pod of it that is deleted or updated does not come back")
				})
			}
		// The taint controller goes by the pod, and the DaemonSet's controller by the template. Either deletes.
		case running == move.Tolerance{} || template == move.Tolerance{}:
			found.add(checks.DaemonSetEvicted, blocker, d.workload, d.pod, func() message {
				const says = "would be deleted from these nodes at once by NoExecute"
				if intent.retires {
					return message{says: says, fix: remedy.Format("%s, which is enough for nodes that are going.", useNoSchedule()), waive: "To delete it with them"}
				}
				return describeDaemonSet(intent, d, says)
			})
		case !running.Forever:
			found.add(checks.TimedToleration, warning, d.workload, d.pod, func() message {
				return message{
					says: "would be deleted from these nodes " + words.Duration(running.Lasts) + " after NoExecute is written",
					fix:  remedy.Text("nothing, if that is meant. To keep it there, take tolerationSeconds out of its toleration."),
				}
			})
		}
	}
}

// checkCriticalDaemonSets blocks a reboot after which the node might lack its network or storage agent.
func checkCriticalDaemonSets(intent *planIntent, daemons []daemonPod, node *corev1.Node, found *findingSet) {
	for _, d := range daemons {
		if (d.running.Critical() || d.template.Critical()) && intent.keepsOff(d.template, node) && (d.pod == nil || d.pod.Agent.NeededOn(node)) {
			found.add(checks.DaemonSetExcluded, blocker, d.workload, d.pod, func() message {
				return describeDaemonSet(intent, d, "is system-critical, and could not come back after the reboot while the node is tainted")
			})
		}
	}
}

func describeDaemonSet(intent *planIntent, d daemonPod, says string) message {
	msg := message{says: says, fix: remedy.Text("add this toleration and roll it out first."), tolerations: intent.tolerationsFor(d.template)}
	if len(msg.tolerations) == 0 {
		msg.detail = []string{"its template tolerates the taint, but these pods are older and do not"}
		msg.fix = remedy.Text("finish rolling it out first. With updateStrategy OnDelete, that means deleting the old pods.")
	} else if miss := intent.nearestMiss(d.template); miss != "" {
		msg.detail = []string{miss}
	}
	return msg
}
