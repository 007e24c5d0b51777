package kind_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestDataThatWouldNotFollowThePodBlocks(t *testing.T) {
	t.Parallel()
	forBothKinds(t, func(_ *testing.T, c *h.Cluster, build builder) {
		c.AddNodes(2)
		c.NetworkVolume("shop/orders")
		build(c, "shop/claimed", 1, h.On("n1"), h.Claim("orders"))
		build(c, "shop/hosted", 1, h.On("n1"), h.Spec(func(s *corev1.PodSpec) {
			s.Volumes = []corev1.Volume{{Name: "db", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/srv/postgres"}}}}
			s.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "db", MountPath: "/var/lib/postgresql/data"}}
		}))
		c.Kubectl("delete", "pvc", "--namespace=shop", "orders", "--wait=false")

		// Scripts pass that flag by habit, and it is about neither.
		report := drainBlocked(c, "--delete-emptydir-data")
		report.Expect("blocker", "local-data", "shop/claimed").Mentions("the deleted claim orders")
		report.Expect("blocker", "local-data", "shop/hosted").Mentions("the hostPath db at /var/lib/postgresql/data")
	})
}

func TestPodsThatShareAClaimGoTogetherToOneNode(t *testing.T) {
	t.Parallel()
	forBothKinds(t, func(t *testing.T, c *h.Cluster, build builder) {
		// Left to itself, the scheduler would put such large pods on a node each.
		c.AddNodes(4, h.Capacity("cpu=4"))
		c.NetworkVolume("shop/media")
		for _, name := range []string{"shop/server", "shop/indexer"} {
			build(c, name, 1, h.On("n1"), h.Claim("media"), h.Requests("cpu=1500m"))
		}
		c.Deployment("shop/web", 2, h.On("n1"))
		h.Equal(t, "blockers", drainBlocked(c).Codes("blocker"), []string{"shared-claim shop/indexer", "shared-claim shop/server"})

		c.Run("drain", "n1", "--yes", "--allow", "shared-claim").ExpectExit(0)

		h.Equal(t, "Ready pods", len(c.ReadyOn("shop/server")), 1)
		h.Equal(t, "the indexer's node", c.ReadyOn("shop/indexer"), c.ReadyOn("shop/server"))
		for _, node := range []string{"n2", "n3", "n4"} {
			c.ExpectTaints(node)
		}
	})
}

func TestAResumeKeepsThePodsThatShareAClaimTogether(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(4, h.Capacity("cpu=4"))
	c.NetworkVolume("shop/media")
	c.StatefulSet("shop/server", 1, h.On("n1"), h.Claim("media"), h.Requests("cpu=1500m"))
	c.StatefulSet("shop/indexer", 1, h.On("n1"), h.Claim("media"), h.Requests("cpu=1500m"))
	finalize := func(finalizers string) {
		c.Kubectl("patch", "pod", "--namespace=shop", "indexer-0", "--type=merge", "--patch", `{"metadata":{"finalizers":`+finalizers+`}}`)
	}
	finalize(`["example.com/slow"]`)
	drain := []string{"drain", "n1", "--name=reserve-batch", "--yes", "--allow=shared-claim"}
	run := c.Start(drain...)
	run.Await("one to have moved", func() bool {
		return slices.ContainsFunc(c.ReadyOn("shop/server"), func(node string) bool { return node != "n1" })
	})
	run.Kill()
	shortenLease(t, c)

	run = c.Start(drain...)
	run.AwaitOutput("pod shop/indexer-0 to stop")
	finalize("null")
	run.Wait().ExpectExit(0)

	h.Equal(t, "the node of the other", c.ReadyOn("shop/indexer"), c.ReadyOn("shop/server"))
}
