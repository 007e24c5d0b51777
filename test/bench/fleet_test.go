package bench_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/taintctl/taintctl/test/kind/harness"
)

// shellLoop is how a fleet is usually patched. $KUBECTL is the command, with its flags.
const shellLoop = `
	for node in $($KUBECTL get nodes -o 'jsonpath={.items[*].metadata.name}'); do
		state() { $KUBECTL get node "$node" -o 'jsonpath={.status.nodeInfo.bootID} {.status.conditions[?(@.type=="Ready")].status}'; }
		$KUBECTL drain "$node" --ignore-daemonsets
		before=$(state)
		TAINTCTL_NODE=$node ./reboot.sh
		until now=$(state); [ "$now" != "$before" ] && [ "${now#* }" = True ]; do sleep 1; done
		$KUBECTL uncordon "$node"
	done`

func BenchmarkFleet(b *testing.B) {
	const reboot, podsPerNode = 5 * time.Second, 5
	perZone := sized(8, 2)
	nodes := 3 * perZone
	pods, replicas := podsPerNode*nodes, podsPerNode*nodes/deployments
	r := newRow(b, fmt.Sprintf("Patch %d nodes in three zones: %d pods under budgets, and a reboot of %s", nodes, pods, reboot))
	inTurn(*runs, func(t tool) {
		withSandbox(b, func(c *harness.Cluster) {
			for _, zone := range []string{"a", "b", "c"} {
				c.AddNodes(perZone, harness.InZone(zone), harness.Labelled(targets))
			}
			startApps(c, deployments, replicas, time.Second, time.Second)
			settle(c)
			before, script := c.Nodes(), c.Script("reboot.sh", c.RebootCommand(reboot))
			plan := planOf(c, "bench", "0s", "{each: {batch: auto, steps: [{drain: {evict: all}}, {run: {command: [./reboot.sh], reboot: true}}, untaint]}}")
			switch t {
			case kubectl:
				r.measureScript(c, c.Script("loop.sh", "\nKUBECTL=\"$*\""+shellLoop))
			case floor:
				r.measure(c, t, patience, append([]string{"patch", script}, batchesOf(c, plan)...))
			default:
				r.measure(c, t, patience, []string{"rollout", "--yes", plan})
			}
			for _, node := range before {
				if now := c.Node(node.Name); now.Status.NodeInfo.BootID == node.Status.NodeInfo.BootID || !harness.NodeReady(now) || harness.TaintsOf(now) != nil {
					b.Fatalf("%s did not reboot %s and give it back", t, node.Name)
				}
			}
		})
	})
	r.print(r.timeAgainst(kubectl, 0.3), r.timeAgainst(floor, 1.25), target{"moves a pod", r.median(taintctl, moves) / float64(pods), 1.5})
}

// batchesOf returns those that taintctl would take, each as a selector.
func batchesOf(c *harness.Cluster, plan string) (selectors []string) {
	var preview struct {
		Waves []struct {
			Kind  string
			Nodes []string
		}
	}
	c.Run("check", plan, "-o", "json").ExpectExit(0).JSON(&preview)
	for _, w := range preview.Waves {
		if w.Kind == "drain" {
			selectors = append(selectors, "kubernetes.io/hostname in ("+strings.Join(w.Nodes, ",")+")")
		}
	}
	return selectors
}
