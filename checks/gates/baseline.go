package gates

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/podfilter"
)

// Baseline is the cluster as it was before a run's first write. What was wrong
// then is not the run's doing. It is part of the stored run record.
type Baseline struct {
	Taken time.Time `json:"taken"`
	// Ready counts the Ready replicas of each workload with a pod on a target, by "Kind namespace/name".
	Ready map[string]int `json:"ready"`
	// Pending has the pods that had no node, and NotReady the targets that were not Ready.
	Pending  map[types.UID]bool `json:"pending"`
	NotReady map[string]bool    `json:"notReady"`
	// DaemonSets lists, by target, those with a Ready pod there, as namespace/name.
	DaemonSets map[string][]string `json:"daemonSets"`
}

// TakeBaseline records what the gates will compare with.
func TakeBaseline(s *cluster.Snapshot, targets []string, now time.Time) *Baseline {
	b := &Baseline{
		Taken: now, Ready: map[string]int{}, Pending: map[types.UID]bool{},
		NotReady: map[string]bool{}, DaemonSets: map[string][]string{},
	}
	for _, pod := range s.Unscheduled() {
		b.Pending[pod.UID] = true
	}
	for _, name := range targets {
		if node := s.Node(name); node != nil && !cluster.Ready(node) {
			b.NotReady[name] = true
		}
		for _, pod := range s.PodsOn(name) {
			w := s.WorkloadOf(pod)
			b.Cover(s, w)
			if w.Kind == cluster.KindDaemonSet && pod.Serving() {
				b.DaemonSets[name] = append(b.DaemonSets[name], w.ID())
			}
		}
	}
	return b
}

// Cover adds a workload as it is now, unless the baseline has it.
func (b *Baseline) Cover(s *cluster.Snapshot, w *cluster.Workload) {
	if _, ok := b.Ready[w.String()]; ok || !w.Replicated() {
		return
	}
	ready := 0
	for _, pod := range s.PodsOf(w.Ref) {
		if pod.Serving() {
			ready++
		}
	}
	b.Ready[w.String()] = ready
}

// ExpectedReady is how many Ready replicas the workload must come back to.
func (b *Baseline) ExpectedReady(w *cluster.Workload) int {
	if !w.Replicated() {
		return 0
	}
	return podfilter.Replicas{Workload: w, Peak: b.Ready[w.String()]}.Full()
}
