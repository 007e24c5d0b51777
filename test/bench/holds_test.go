package bench_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/taintctl/taintctl/test/kind/harness"
)

// These rows hold taintctl against itself, under easy and under hard conditions.
const (
	easy tool = "easy"
	hard tool = "hard"
)

// BenchmarkDistance drains and restores nodes that have one pod each.
func BenchmarkDistance(b *testing.B) {
	const roundTrip = 200 * time.Millisecond
	count := sized(100, 10)
	r := newRow(b, fmt.Sprintf("Drain and restore %d nodes with a pod each: on loopback (easy), and at %s a round trip (hard)", count, roundTrip))
	r.tools = []tool{easy, hard}
	for range *runs {
		for t, delay := range map[tool]time.Duration{easy: 0, hard: roundTrip} {
			inScope(b, func(scope testing.TB) {
				c := harness.Staggered(scope)
				nodes := c.AddNodes(count, harness.Labelled(targets))
				for i := range deployments {
					c.Deployment(fmt.Sprint("shop/app-", i), count/deployments, harness.On(nodes[i*count/deployments:][:count/deployments]...),
						harness.StartsIn(time.Second), harness.StopsIn(time.Second))
				}
				c.AddNodes(count / 10)
				settle(c)
				proxy := c.Proxy()
				proxy.Delay(delay)
				r.measureProgram(c, t, r.programWith(proxy.Kubeconfig), patience, [][]string{{"drain", "--selector", targets, "--yes"}, {"restore", "--selector", targets, "--yes"}})
			})
		}
	}
	r.print(target{"time far away against time on loopback", r.median(hard, seconds) / r.median(easy, seconds), 2})
}

// BenchmarkEarlierDrains checks one plan on two clusters. On one, every node has been drained once, and nothing has been cleaned up.
func BenchmarkEarlierDrains(b *testing.B) {
	count := sized(300, 10)
	r := newRow(b, fmt.Sprintf("Check a plan for %d nodes: with no earlier drain (easy), and with the record and the mark of one for each node (hard)", count))
	r.tools = []tool{easy, hard}
	clusters := map[tool]*harness.Cluster{}
	for _, t := range r.tools {
		c := harness.Dedicated(b, harness.WithAudit)
		nodes := loadNodes(b, c, count)
		startApps(c, deployments, count/deployments, 0, 0)
		if t == hard {
			copyADrain(b, c, nodes)
		}
		settle(c)
		clusters[t] = c
	}
	for range 5 * *runs {
		for t, c := range clusters {
			r.measureProgram(c, t, r.program(c, taintctl), patience, [][]string{{"check", planOf(c, "bench", "30s", "{taint: {effect: PreferNoSchedule}}")}})
		}
	}
	r.print(target{"time with earlier drains against time with none", r.median(hard, seconds) / r.median(easy, seconds), 1.2})
}

// copyADrain drains one node, uncordons it as kubectl does, and gives every node a copy of the mark and the record that this leaves.
func copyADrain(b *testing.B, c *harness.Cluster, nodes []string) {
	c.Run("drain", nodes[0], "--name=first", "--yes").ExpectExit(0)
	c.Kubectl("uncordon", nodes[0])
	configMaps := c.Client.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	record, err := configMaps.Get(b.Context(), "taintctl-first", metav1.GetOptions{})
	if err != nil {
		b.Fatal(err)
	}
	mark := c.Node(nodes[0]).Annotations["taintctl/first"]
	forEach(b, nodes[1:], func(name string) error {
		c.EditNode(name, func(node *corev1.Node) { metav1.SetMetaDataAnnotation(&node.ObjectMeta, "taintctl/"+name, mark) })
		_, err := configMaps.Create(b.Context(), &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: "taintctl-" + name, Labels: labels.Merge(record.Labels, labels.Set{"taintctl/plan": name})}, Data: record.Data, BinaryData: record.BinaryData,
		}, metav1.CreateOptions{})
		return err
	})
}
