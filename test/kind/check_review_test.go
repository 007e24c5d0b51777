package kind_test

import (
	"fmt"
	"strings"
	"testing"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

const reserveForReview = `
	name: reserve
	taint: dedicated=batch
	nodes: {selector: pool=batch}
	steps: [taint: {effect: NoSchedule}]`

// pooledManifest is a Deployment that selects the pool, as Helm would print it.
func pooledManifest(name, tolerations string) string {
	return fmt.Sprintf(`---
# Source: shop/templates/%[1]s.yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers: [{name: main, image: pause}]
      nodeSelector: {pool: batch}
      tolerations:
        %s
`, name, tolerations)
}

func TestCheckWithManifestsForeseesTheCheckAfterApplyingThem(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1, h.Labelled("pool=batch"))
	c.AddNodes(2)
	c.Namespace("shop")
	c.Apply(pooledManifest("reports", ""))
	c.AwaitReady("shop/reports", 2)
	plan := c.Plan(reserveForReview)

	// The manifests mend one workload with the very line that its finding prints, and bring another that lacks it.
	_, toleration, _ := strings.Cut(c.Check(plan).Expect("blocker", "stranded", "shop/reports").Fix, "\n")
	manifests := pooledManifest("reports", toleration) + pooledManifest("exports", "")
	const unknownKind = "---\napiVersion: monitoring.coreos.com/v1\nkind: ServiceMonitor\nmetadata: {name: shop}\n"

	want := []string{"stranded shop/exports"}
	h.Equal(t, "the blockers with a file", c.Check(plan, "--manifests", c.File("shop.yaml", manifests+unknownKind)).Codes("blocker"), want)
	h.Equal(t, "the blockers with stdin", c.WithStdin(manifests+unknownKind).Check(plan, "--manifests", "-").Codes("blocker"), want)
	c.ExpectNoWrites()

	c.Apply(manifests)
	c.AwaitKubectl("rollout", "status", "deployment", "-n", "shop")
	h.Equal(t, "the blockers once applied", c.Check(plan).Codes("blocker"), want)
}

func TestCheckAsMarkdownEscapesWhatTheClusterSays(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1, h.Labelled("pool=batch"))
	c.AddNodes(1)
	c.Deployment("shop/reports", 2, h.NodeSelector("pool=batch"))
	// An owner's kind is free text, and stands in a finding's headline.
	c.Apply(`
		apiVersion: v1
		kind: Pod
		metadata:
		  name: odd
		  namespace: shop
		  labels: {app: odd}
		  ownerReferences: [{apiVersion: example.com/v1, kind: "<b>*Odd*</b>", name: odd, uid: "1", controller: true}]
		spec: {nodeSelector: {pool: batch}, containers: [{name: main, image: pause}]}`)
	c.AwaitReady("shop/odd", 1)

	result := c.Run("check", c.Plan(reserveForReview), "-o", "markdown").ExpectExit(3)
	t.Log("\n" + result.Stdout)
	result.ExpectOutput("## ", "stranded", "shop/reports", "shop/odd", "\n- {key: dedicated, value: batch, effect: NoSchedule}\n```")
	for i, part := range strings.Split(result.Stdout, "```") {
		if prose := i%2 == 0; prose && (strings.Contains(part, "<b>") || strings.Contains(part, "*Odd*")) {
			t.Errorf("the cluster's text is not escaped in:\n%s", part)
		}
	}
}

func TestCheckIsBlockedByWhatItMayNotRead(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1, h.Labelled("pool=batch"))
	c.AddNodes(1)

	report := c.Role(h.Allow("get list watch", "nodes pods")).Check(c.Plan(reserveForReview))
	report.Expect("blocker", "forbidden", "").Mentions("poddisruptionbudgets", "taintctl rbac")
}
