package kind_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestBadPlanExitsTwoWithEveryProblemAndItsPlace(t *testing.T) {
	t.Parallel()
	const good = "apiVersion: taintctl/v1\nkind: Plan\nname: reserve\ntaint: dedicated=batch\nnodes:\n  selector: pool=batch\n" +
		"gates:\n  soak: 30s\nsteps:\n  - taint: {effect: NoSchedule, batch: 2}\n"
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(good) }

	for name, test := range map[string]struct {
		plan   string
		places []string
		says   string
	}{
		"unknown field": {edit("soak:", "soke:"), []string{"8:3"}, "soak"},
		"wrong type":    {edit("batch: 2", "batch: [2]"), []string{"10:40"}, "batch"},
		"duplicate key": {good + "name: again\n", []string{"11:1"}, "name"},
		"bad selector":  {edit("pool=batch", "pool in batch"), []string{"6:13"}, "selector"},
		"bad taint":     {edit("dedicated=batch", "dedi cated=batch"), []string{"4:8"}, "dedi cated"},
		"bad duration":  {edit("30s", "soon"), []string{"8:9"}, "soon"},
		"empty file":    {"", []string{"1:1"}, "empty"},
		"several at once": {
			edit("dedicated=batch", "dedi cated=batch", "pool=batch", "pool in batch", "30s", "soon", "effect:", "efect:") + "name: again\n",
			[]string{"4:8", "6:13", "8:9", "10:13", "11:1"}, "effect",
		},
	} {
		t.Run(name, func(t *testing.T) {
			cli := h.Offline(t)
			cli.File("bad.yaml", test.plan)
			for _, command := range [][]string{{"validate"}, {"check"}, {"rollout", "--yes"}} {
				result := cli.Run(append(command, "bad.yaml")...).ExpectExit(2).ExpectOutput(test.says)
				var places []string
				for _, match := range regexp.MustCompile(`bad\.yaml:(\d+:\d+)`).FindAllStringSubmatch(result.Output(), -1) {
					places = append(places, match[1])
				}
				h.Equal(t, "places that "+command[0]+" names", places, test.places)
			}
		})
	}
}

func TestClusterOutOfReachExitsOneAndSaysWhatToDo(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	closed := listener.Addr().String()
	if err := listener.Close(); err != nil {
		t.Fatal(err)
	}
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	t.Cleanup(silent.Close)

	for name, test := range map[string]struct {
		setUp func(h.CLI) h.CLI
		says  []string
	}{
		"no kubeconfig":        {func(cli h.CLI) h.CLI { return cli }, []string{"kubeconfig", "KUBECONFIG"}},
		"a missing kubeconfig": {func(cli h.CLI) h.CLI { return cli.WithKubeconfig(cli.Path("gone")) }, []string{"gone", "--kubeconfig"}},
		"an empty kubeconfig":  {func(cli h.CLI) h.CLI { return cli.WithKubeconfig(cli.File("blank", "")) }, []string{"blank", "--kubeconfig"}},
		"a closed port":        {func(cli h.CLI) h.CLI { return cli.Via("https://" + closed) }, []string{closed, "--kubeconfig"}},
		"a server that hangs":  {func(cli h.CLI) h.CLI { return cli.Via(silent.URL) }, []string{silent.URL, "--kubeconfig"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cli := test.setUp(h.Offline(t))
			plan := reservePool(cli, "\nsteps: [drain]")
			for _, run := range []*h.Process{cli.Start("check", plan), cli.Start("rollout", plan, "--yes")} {
				result := run.Wait().ExpectExit(1).ExpectOutput(test.says...)
				if result.Took > 15*time.Second {
					t.Errorf("it gave up after %s, want within 15 s", result.Took)
				}
				if strings.Contains(result.Output(), "localhost:8080") {
					t.Error("it fell back to localhost:8080")
				}
			}
		})
	}
}
