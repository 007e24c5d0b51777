package precheck

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/podfilter"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// daemon is a DaemonSet's pod on one node, with the template by which its controller decides whether it belongs there.
type daemon struct {
	workload *cluster.Workload
	// pod is nil for a DaemonSet that manifests are about to bring.
	pod               *cluster.Pod
	running, template *cluster.Spec
}

// daemonsOn lists the DaemonSets that are meant for the node.
func (sim *simulation) daemonsOn(node *corev1.Node) []daemon {
	var daemons []daemon
	running := map[cluster.Ref]bool{}
	for _, pod := range sim.Snapshot.PodsOn(node.Name) {
		if !pod.Daemon() || pod.Finished() {
			continue
		}
		d := daemon{workload: sim.Snapshot.WorkloadOf(pod), pod: pod, running: pod.Spec, template: pod.Spec}
		if d.workload.Template != nil {
			d.template = d.workload.Template.Spec
		}
		running[d.workload.Ref] = true
		if !d.workload.Deleted && !sim.spared[d.workload.Ref] && placement.Selects(d.template, node) {
			daemons = append(daemons, d)
		}
	}
	for _, w := range sim.declaredDaemonSets {
		if !running[w.Ref] && !sim.spared[w.Ref] && sim.meantFor(w.Template.Spec, node) {
			daemons = append(daemons, daemon{workload: w, running: w.Template.Spec, template: w.Template.Spec})
		}
	}
	return daemons
}

// meantFor reports whether a DaemonSet would run on the node, were it not for the plan's taints.
func (sim *simulation) meantFor(spec *cluster.Spec, node *corev1.Node) bool {
	for _, t := range node.Spec.Taints {
		if cluster.Hard(t.Effect) && !sim.planned(t) && spec.Toleration(t) == nil {
			return false
		}
	}
	return placement.Selects(spec, node)
}

// judgeDaemonSets raises what a hard effect does to the DaemonSets on the node.
func (sim *simulation) judgeDaemonSets(wave plan.Wave, node *corev1.Node, effect corev1.TaintEffect) {
	for _, d := range sim.daemonsOn(node) {
		running, template := podfilter.ToleranceOf(d.running, sim.Plan.Taints, effect), podfilter.ToleranceOf(d.template, sim.Plan.Taints, effect)
		switch {
		case effect == corev1.TaintEffectNoSchedule:
			if !template.Forever {
				sim.found.raise(checks.DaemonSetExcluded, warns, d.workload, d.pod, func() wording {
					if wave.Returns {
						return sim.wordDaemonSet(d, "keeps running, but a pod of it that is deleted does not come back until the untaint")
					}
					return sim.wordDaemonSet(d, "keeps running, but a pod of it that is deleted or updated does not come back")
				})
			}
		// The taint controller goes by the pod, and the DaemonSet's controller by the template. Either deletes.
		case running == podfilter.Tolerance{} || template == podfilter.Tolerance{}:
			sim.found.raise(checks.DaemonSetEvicted, blocks, d.workload, d.pod, func() wording {
				return sim.wordDaemonSet(d, "would be deleted from these nodes at once by NoExecute")
			})
		case !running.Forever:
			sim.found.raise(checks.TimedToleration, warns, d.workload, d.pod, func() wording {
				return wording{
					says: "would be deleted from these nodes " + words.Duration(running.Lasts) + " after NoExecute is written",
					fix:  "nothing, if that is meant. To keep it there, take tolerationSeconds out of its toleration.",
				}
			})
		}
	}
}

// judgeCriticalDaemonSets blocks a reboot after which the node might lack its network or storage agent.
func (sim *simulation) judgeCriticalDaemonSets(name string) {
	node := sim.model.Node(name)
	for _, d := range sim.daemonsOn(node) {
		if (d.running.Critical() || d.template.Critical()) && sim.shutOut(d.template, node) {
			sim.found.raise(checks.DaemonSetExcluded, blocks, d.workload, d.pod, func() wording {
				return sim.wordDaemonSet(d, "is system-critical, and could not come back after the reboot while the node is tainted")
			})
		}
	}
}

func (sim *simulation) wordDaemonSet(d daemon, says string) wording {
	said := wording{says: says, fix: "add this toleration and roll it out first.", paste: sim.tolerationsFor(d.template)}
	if len(said.paste) == 0 {
		said.detail = []string{"its template tolerates the taint, but these pods are older and do not"}
		said.fix = "finish rolling it out first. With updateStrategy OnDelete, that means deleting the old pods."
	} else if miss := sim.missIn(d.template); miss != "" {
		said.detail = []string{miss}
	}
	return said
}
