package gates

import (
	"strings"
	"testing"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

func TestOnlyReplicas(t *testing.T) {
	for _, c := range []struct {
		name, before, after string
		// unasked says that the run has not asked the pod to leave, and hooked that its node has had a hook.
		unasked, hooked bool
		want            string
	}{
		{name: "moved", before: "n1", after: "n2", want: "up"},
		{name: "stopping beside its replacement", before: "n1", after: "n1! n2", want: "up"},
		{name: "stopping", before: "n1", after: "n1! -", want: "stopped"},
		{name: "its replacement is starting", before: "n1", after: "n2*", want: "stopped"},
		{name: "its replacement waits for the node", before: "n1", after: "-", want: "stopped"},
		{name: "ill by itself", before: "n1", after: "n1?", unasked: true, want: "down"},
		{name: "ill after a hook", before: "n1", after: "n1?", unasked: true, hooked: true, want: "stopped"},
		{name: "down before the run", before: "n1?", after: "n2*", want: "not judged"},
		{name: "two replicas", before: "n1 n2", after: "n2 -", want: "not judged"},
	} {
		t.Run(c.name, func(t *testing.T) {
			sketch := func(on string) *cluster.Snapshot {
				return cluster.FromObjects(clustertest.Sketch(t, []string{"n1", "n2"}, []clustertest.App{{On: on}})...)
			}
			before := sketch(c.before)
			pod := before.PodsOn("n1")[0]
			w := before.WorkloadOf(pod)
			in := Input{Snapshot: sketch(c.after), Now: clustertest.Now(), Touched: []cluster.Ref{w.Ref}}
			in.Baseline = TakeBaseline(before, []string{"n1"}, in.Now)
			in.Baseline.Cover(before, w)
			in.Baseline.SetAsked(w.Ref, pod.UID, !c.unasked)
			if c.hooked {
				in.Hooked = []string{"n1"}
			}

			availability, judged := OnlyReplicas(in, []string{"n1"})[w.Top]
			if judged && availability.InWave != strings.Contains(c.after, "n1") {
				t.Errorf("InWave is %t", availability.InWave)
			}
			got := "up"
			switch {
			case !judged:
				got = "not judged"
			case availability.Stopped:
				got = "stopped"
			case availability.Down:
				got = "down"
			}
			if got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
