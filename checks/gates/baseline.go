package gates

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/taintctl/taintctl/internal/cluster"
)

// Baseline is the cluster as it was before a run's first write. What was wrong
// then is not the run's doing. It is part of the stored run record.
type Baseline struct {
	Taken time.Time `json:"taken"`
	// Ready counts the Ready replicas of each workload with a pod on a target, by "Kind namespace/name".
	Ready map[string]int `json:"ready"`
	// Custom has those of them whose controller does not say how many replicas it wants.
	Custom map[string]Custom `json:"custom,omitempty"`
	// Pending has the pods that had no node, and NotReady the targets that were not Ready.
	Pending  map[types.UID]bool `json:"pending"`
	NotReady map[string]bool    `json:"notReady"`
	// DaemonSets lists, by target, those with a Ready pod there, as namespace/name.
	DaemonSets map[string][]string `json:"daemonSets"`
	// Static lists, by target, its Ready static pods, as namespace/name.
	Static map[string][]string `json:"static,omitempty"`
	// UIDs has the identity of each target.
	UIDs map[string]types.UID `json:"uids,omitempty"`
	// PerNode lists, by target, the custom controllers with a Ready per-node pod there, as "Kind namespace/name".
	PerNode map[string][]string `json:"perNode,omitempty"`

	// pods has the replicas behind the counts. It would not fit in the record, so a resumed run starts it again.
	pods map[cluster.Ref]map[types.UID]knownPod
}

// Custom is what a custom controller is taken to want.
type Custom struct {
	// Pods counts its live pods, Ready or not.
	Pods int `json:"pods"`
	// RunsOnce says that they are replicas only because of a budget, which their operator may lift to let one go.
	RunsOnce bool `json:"runsOnce,omitempty"`
}

// knownPod is a replica that the baseline has seen.
type knownPod struct {
	// original says that it was there before the run touched its workload, and ready that Baseline.Ready counts it.
	original, ready bool
	// asked says that the run has asked for it to be moved, and ended that no count includes it.
	asked, ended bool
}

// TakeBaseline records what the gates will compare with.
func TakeBaseline(s *cluster.Snapshot, targets []string, now time.Time) *Baseline {
	b := &Baseline{
		Taken: now, Ready: map[string]int{}, Pending: map[types.UID]bool{},
		NotReady: map[string]bool{}, DaemonSets: map[string][]string{}, PerNode: map[string][]string{},
		Static: map[string][]string{},
	}
	for _, pod := range s.Unscheduled() {
		b.Pending[pod.UID] = true
	}
	for _, name := range targets {
		if node := s.Node(name); node != nil {
			if b.Identify(node); !cluster.Ready(node) {
				b.NotReady[name] = true
			}
		}
		for _, pod := range s.PodsOn(name) {
			switch w, role := s.WorkloadOf(pod), s.RoleOf(pod); {
			case role == cluster.Replica && b.pods[w.Ref] == nil:
				b.Cover(s, w)
			case role == cluster.PerNode && pod.Serving():
				b.PerNode[name] = append(b.PerNode[name], w.String())
			case pod.Mirror && pod.Serving():
				b.Static[name] = append(b.Static[name], pod.ID())
			case w.Kind == cluster.KindDaemonSet && pod.Serving():
				b.DaemonSets[name] = append(b.DaemonSets[name], w.ID())
			}
		}
	}
	return b
}

// Identify makes this Node the target of its name.
func (b *Baseline) Identify(node *corev1.Node) {
	if b.UIDs == nil {
		b.UIDs = map[string]types.UID{}
	}
	b.UIDs[node.Name] = node.UID
}

// Replaced reports whether the Node has taken the name of a target that was deleted.
func (b *Baseline) Replaced(node *corev1.Node) bool {
	uid, known := b.UIDs[node.Name]
	return known && uid != node.UID
}

// Cover adds a workload as it is now. If the baseline has it already, what it is owed can only grow: it may have scaled up, or finished an update.
func (b *Baseline) Cover(s *cluster.Snapshot, w *cluster.Workload) {
	key, owed, before := w.String(), b.Owed(s, w), b.pods[w.Ref]
	known, custom := map[types.UID]knownPod{}, b.Custom[key]
	var live, ready int
	for _, pod := range b.replicas(s, w) {
		k := before[pod.UID]
		k.original, k.ended = k.original || before == nil, pod.Finished() || pod.Terminating
		if !k.ended && !k.asked {
			live++
			if k.ready = k.ready || pod.Ready; k.ready {
				ready++
			}
			custom.RunsOnce = custom.RunsOnce || pod.RunsOnce
		}
		known[pod.UID] = k
	}
	if b.pods == nil {
		b.pods = map[cluster.Ref]map[types.UID]knownPod{}
	}
	b.pods[w.Ref] = known
	if w.DesiredReplicas >= 0 {
		b.Ready[key] = max(b.Ready[key], min(ready, w.DesiredReplicas))
		return
	}
	if b.Custom == nil {
		b.Custom = map[string]Custom{}
	}
	custom.Pods = max(owed.Live, live)
	b.Ready[key], b.Custom[key] = max(owed.Ready, ready), custom
}

// SetAsked notes whether the run answers for the pod's going. It does from the moment that it asks, unless the pod then finishes by itself.
func (b *Baseline) SetAsked(workload cluster.Ref, pod types.UID, asked bool) {
	if known := b.pods[workload]; known != nil {
		k := known[pod]
		k.asked = asked
		known[pod] = k
	}
}

// Owed is what a workload must come back to.
type Owed struct {
	// Replicas are its unfinished ones, as they are now.
	Replicas []*cluster.Pod
	// Wanted is how many it should have, and Ready how many of them must be available.
	Wanted, Ready int
	// Live is how many pods a custom controller must have, Ready or not. It is 0 for any other.
	Live int
	// Bystanders are the replicas that have ceased to be Ready though the run never asked to move them.
	Bystanders []*cluster.Pod
}

// Owed compares the workload with its baseline. A custom controller wants as many pods as it had, less those that finished or that it removed itself.
func (b *Baseline) Owed(s *cluster.Snapshot, w *cluster.Workload) (o Owed) {
	if !w.Replicated() || s.LostOwnerPod(w.Ref) {
		return o
	}
	pods, known, live := b.replicas(s, w), b.pods[w.Ref], 0
	for _, pod := range pods {
		if pod.Finished() {
			continue
		}
		if o.Replicas = append(o.Replicas, pod); pod.Terminating {
			continue
		}
		live++
		if k := known[pod.UID]; k.original && k.ready && !k.asked && !pod.Ready {
			o.Bystanders = append(o.Bystanders, pod)
		}
	}
	if o.Ready = b.Ready[w.String()]; w.DesiredReplicas >= 0 {
		o.Wanted, o.Ready = w.DesiredReplicas, min(o.Ready, w.DesiredReplicas)
		return o
	}
	had := b.Custom[w.String()].Pods
	removed, removedReady := removedByOwner(known, pods)
	// A pod that the controller has made again was not removed.
	removed = min(removed, max(0, had-live))
	o.Live, o.Ready = had-removed, max(0, o.Ready-min(removedReady, removed))
	o.Wanted = max(o.Live, live)
	return o
}

// removedByOwner counts the pods that have finished or gone without being asked to, and those of them that had been Ready.
func removedByOwner(known map[types.UID]knownPod, pods []*cluster.Pod) (all, ready int) {
	running := map[types.UID]bool{}
	for _, pod := range pods {
		running[pod.UID] = !pod.Finished()
		// A replacement that has run to its end.
		if _, seen := known[pod.UID]; !seen && pod.Phase == corev1.PodSucceeded && !pod.Terminating {
			all, ready = all+1, ready+1
		}
	}
	for uid, k := range known {
		if !running[uid] && !k.asked && !k.ended {
			if all++; k.ready {
				ready++
			}
		}
	}
	return all, ready
}

// replicas lists the pods that count for the workload, finished ones included.
func (b *Baseline) replicas(s *cluster.Snapshot, w *cluster.Workload) []*cluster.Pod {
	if w.DesiredReplicas >= 0 {
		return s.PodsOf(w.Ref)
	}
	runsOnce := b.Custom[w.String()].RunsOnce
	return slices.DeleteFunc(s.PodsOf(w.Ref), func(pod *cluster.Pod) bool {
		role := s.RoleOf(pod)
		return role != cluster.Replica && (role != cluster.RunOnce || !runsOnce)
	})
}

// Workload looks up a workload that the run has touched. A custom controller is known only by its pods, and is still owed them when it has none.
func (b *Baseline) Workload(s *cluster.Snapshot, ref cluster.Ref) *cluster.Workload {
	w := s.Workload(ref)
	if _, custom := b.Custom[ref.String()]; w == nil && custom {
		return &cluster.Workload{Ref: ref, Top: ref, DesiredReplicas: -1, MaxUnavailable: 1}
	}
	return w
}
