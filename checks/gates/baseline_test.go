package gates

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

func TestWhatAWorkloadMustHaveWhenItIsCoveredAgain(t *testing.T) {
	for name, c := range map[string]struct {
		kind, before, after string
		// resumed covers it again in a new process, and asked in the middle of a wave that moves it.
		resumed, asked          bool
		ready, live, bystanders int
	}{
		"an update has finished":                 {kind: "Deployment", before: "n1 n2 n2*", after: "n1 n2 n2", ready: 3},
		"an operator starts a replacement early": {kind: "Database", before: "n1 n2", after: "n1 n2 n2", ready: 2, live: 2},
		"an operator scales up":                  {kind: "Database", before: "n1 n2", after: "n1 n2 n2 n2", ready: 4, live: 4},
		"it scales down while no process runs":   {kind: "Database", before: "n1 n2 n2", after: "n2 n2", resumed: true, ready: 2, live: 2},
		"or fails to replace an evicted pod":     {kind: "Database", before: "n1 n2 n2", after: "n2 n2", resumed: true, asked: true, ready: 3, live: 3},
		"an old replica fails meanwhile":         {kind: "Deployment", before: "n1 n2 n2", after: "n2 n2 n2?", resumed: true, ready: 3, bystanders: 1},
		"a replacement is not Ready":             {kind: "Deployment", before: "n1 n2 n2", after: "n2* n2 n2", resumed: true, ready: 3},
	} {
		show := func(on string) *cluster.Snapshot {
			s := cluster.FromObjects(clustertest.Sketch(t, []string{"n1", "n2"}, []clustertest.App{{Kind: c.kind, On: on}})...)
			for pod := range s.Pods() {
				pod.ReadyChanged = clustertest.Now()
			}
			return s
		}
		before, after := show(c.before), show(c.after)
		b := TakeBaseline(before, []string{"n1"}, clustertest.Now().Add(-time.Minute))
		if c.asked {
			b.Expect(before.Workloads()[0])
		}
		if c.resumed {
			stored, err := json.Marshal(b)
			b = (&Baseline{})
			if err != nil || json.Unmarshal(stored, b) != nil {
				t.Fatalf("%s: the baseline does not read back: %v", name, err)
			}
		}
		b.Cover(after, after.Workloads()[0])
		if o := b.Expectation(after, after.Workloads()[0]); o.Ready != c.ready || o.Live != c.live || len(o.Bystanders) != c.bystanders {
			t.Errorf("%s: it must have %d Ready and %d live pods, with %d bystanders", name, o.Ready, o.Live, len(o.Bystanders))
		}
	}
}
