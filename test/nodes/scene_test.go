//go:build nodes

package nodes

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestMain(m *testing.M) { h.Main(m) }

const (
	// control never moves, so a request that it fails is the machine's doing.
	control = "shop/control"
	// preStop is longer than kube-proxy needs to hear that a pod is leaving.
	preStop = 5 * time.Second

	maintenanceTaint = "maintenance:NoSchedule"
)

// scene is n1, n2 and n3, with web apps that are under load.
type scene struct {
	*h.Cluster
	t        testing.TB
	replicas map[string]int
}

func newScene(t testing.TB) scene {
	t.Helper()
	s := scene{Cluster: h.New(t), t: t, replicas: map[string]int{}}
	s.AddNodes(3, h.Labelled("pool=work"))
	s.app(control, []string{h.ClientNode}, h.Tolerates(h.ClientTaint), h.NodeSelector(corev1.LabelHostname+"="+h.ClientNode))
	return s
}

// app starts a Deployment with a replica on each of the nodes. [scene.startLoad] waits for it.
func (s scene) app(name string, nodes []string, options ...h.Option) {
	s.t.Helper()
	s.replicas[name] = len(nodes)
	s.Deployment(name, len(nodes), append(options, h.On(nodes...), h.NoWait())...)
}

// statefulApp is [scene.app] for a StatefulSet. Its pods start together, which saves the test time.
func (s scene) statefulApp(name string, nodes []string, options ...h.Option) {
	s.t.Helper()
	s.replicas[name] = len(nodes)
	together := h.Edit(func(set *appsv1.StatefulSet) { set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement })
	s.StatefulSet(name, len(nodes), append(options, together, h.On(nodes...), h.NoWait())...)
}

// plainApp stops listening as soon as it is told to, so it fails requests unless it has left its Service by then.
func (s scene) plainApp(name string, nodes ...string) {
	s.t.Helper()
	s.app(name, nodes, h.StartsIn(time.Second))
}

// gracefulApp serves on until it has left its Service.
func (s scene) gracefulApp(name string, nodes ...string) {
	s.t.Helper()
	s.app(name, nodes, h.StartsIn(time.Second), h.PreStop(preStop))
}

func (s scene) budget(app string) {
	s.t.Helper()
	s.AwaitReady(app, s.replicas[app])
	s.PDB(app, h.MaxUnavailable("1"))
}

// awaitSettled returns once every app has all its replicas Ready, and no other pod running.
func (s scene) awaitSettled() {
	s.t.Helper()
	for app, replicas := range s.replicas {
		s.Eventually(app+" to settle", func() bool {
			return len(s.ReadyOn(app)) == replicas && len(slices.DeleteFunc(s.Pods(app), ended)) == replicas
		})
	}
}

func (s scene) startLoad() *h.Load {
	s.t.Helper()
	s.awaitSettled()
	var apps []string
	for app := range s.replicas {
		apps = append(apps, app)
	}
	return s.StartLoad(apps...)
}

func (s scene) expectNoFailedRequest(load *h.Load) {
	s.t.Helper()
	s.awaitSettled()
	tallies := load.Stop()
	for app := range s.replicas {
		tally := tallies[app]
		s.t.Logf("%s failed %d of %d requests", app, len(tally.Failures), tally.Sent)
		if tally.Sent == 0 || len(tally.Failures) > 0 {
			s.t.Errorf("%s should have answered every request:\n%s", app, strings.Join(tally.Failures[:min(10, len(tally.Failures))], "\n"))
		}
	}
	if len(tallies[control].Failures) > 0 {
		s.t.Log("The control failed too, so this machine was too busy. Run these tests alone.")
	}
}

// plan has no soak, which would hide a wait that is missing.
func (s scene) plan(nodes, steps string) string {
	return s.Plan("name: patch\ntaint: maintenance\nnodes: {names: [" + nodes + "]}\ngates: {soak: 0s}\nsteps: [" + steps + "]")
}

// maintenancePlan takes each node in turn through a drain, the line of shell, and an untaint.
func (s scene) maintenancePlan(hook, runOptions string) string {
	return s.plan("n1, n2, n3", fmt.Sprintf("{each: {steps: [{drain: {evict: all}}, {run: {command: [%q], %s}}, untaint]}}", s.Script("hook.sh", hook), runOptions))
}

// ended is what a real kubelet reports of a pod a moment before it removes the object. One that dies in between never does.
func ended(pod corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func (s scene) runningOn(nodes ...string) []string {
	var names []string
	for _, node := range nodes {
		for _, pod := range slices.DeleteFunc(s.PodsOn(node), ended) {
			names = append(names, pod.Name)
		}
	}
	return names
}

func closed(node *corev1.Node) bool { return slices.Contains(h.TaintsOf(node), maintenanceTaint) }

// rebooted returns the nodes that have shown a new boot ID, in order.
func rebooted(seen *h.Observer) []string {
	var nodes []string
	bootIDs := map[string]string{}
	seen.Replay(func(state h.State) {
		for name, node := range state.Nodes {
			if last, known := bootIDs[name]; known && last != node.Status.NodeInfo.BootID {
				nodes = append(nodes, name)
			}
			bootIDs[name] = node.Status.NodeInfo.BootID
		}
	})
	return nodes
}
