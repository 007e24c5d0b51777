package main

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

func TestTheCommandsOfAFixReachTheSameCluster(t *testing.T) {
	const (
		connection = "--context=prod '--kubeconfig=my config'"
		kubectl    = "kubectl " + connection
		own        = connection + " --state-namespace=ops"
	)
	saved := func(node string, apps ...clustertest.App) string {
		text, err := io.ReadAll(troubledCluster{nodes: []string{node}, apps: apps}.snapshot(t))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	const (
		pending     = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p","namespace":"shop"},"spec":{},"status":{"phase":"Pending"}}`
		gated       = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p","namespace":"shop"},"spec":{"schedulingGates":[{"name":"g"}]},"status":{"phase":"Pending"}}`
		damagedMark = `{"apiVersion":"v1","kind":"Node","metadata":{"name":"n1","annotations":{"taintctl/test":"{"}}}`
	)
	for name, c := range map[string]struct{ command, snapshot, want string }{
		"a cordon":          {"why p -n shop", saved("n1 cordoned") + pending, kubectl + " uncordon n1"},
		"a condition":       {"why p -n shop", saved("n1 +node.kubernetes.io/disk-pressure:NoSchedule") + pending, kubectl + " describe node n1"},
		"a scheduling gate": {"why p -n shop", saved("n1") + gated, kubectl + " get pod p --namespace shop -o 'jsonpath={.spec.schedulingGates}'"},
		"why with no nodes": {"why p -n shop", pending, kubectl + " get $kinds -A"},
		"audit of no nodes": {"audit", pending, kubectl + " get $kinds -A"},
		"missing kinds":     {"drainable", saved("n1"), kubectl + " get $kinds -A"},
		"a damaged mark":    {"audit", damagedMark, kubectl + " annotate node n1 taintctl/test-"},
		"an unread record":  {"audit", saved("n1 +k=v:NoSchedule ours"), "kubectl taintctl status test " + own},
	} {
		for _, format := range []string{"text", "json"} {
			t.Run(name+" as "+format, func(t *testing.T) {
				flags := []string{"--snapshot=-", "--output=" + format, "--context=prod", "--kubeconfig=my config", "--state-namespace=ops"}
				var out bytes.Buffer
				run(streams{in: strings.NewReader(c.snapshot), out: &out, err: &out}, slices.Concat([]string{"kubectl-taintctl"}, strings.Fields(c.command), flags))
				if got := strings.Count(out.String(), c.want); got != 1 {
					t.Errorf("the output has %q %d times:\n%s", c.want, got, &out)
				}
			})
		}
	}
}

func TestACommandToRunAgainKeepsItsSurgeFlag(t *testing.T) {
	for _, given := range []string{"n1", "n1 --surge", "n1 --surge=false"} {
		cmd := (&app{}).drainCommand()
		if err := cmd.ParseFlags(strings.Fields(given)); err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(givenAgain(cmd), " "); got != "drain "+given {
			t.Errorf("drain %s is given again as %s", given, got)
		}
	}
}
