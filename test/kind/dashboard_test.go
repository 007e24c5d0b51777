//go:build tools

package kind_test

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	prometheus "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestEveryPanelOfTheDashboardShowsTheSandbox(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	c.Deployment("shop/camper", 1, h.On("n1"), h.Tolerates(""), h.Requests("cpu=4"))
	c.Run("rollout", "--yes", reservePool(c.CLI, "\ngates: {soak: 0s}\nsteps: [taint: {effect: NoSchedule}]")).ExpectExit(0)
	c.Deployment("shop/shut-out", 1, h.NodeSelector("pool=batch"), h.NoWait())
	c.AwaitUnschedulable("shop/shut-out")
	metrics := c.Run("audit", "-o", "prometheus").ExpectExit(0).Stdout
	client, err := api.NewClient(api.Config{Address: startPrometheus(t, c, func() string { return metrics }).String()})
	if err != nil {
		t.Fatal(err)
	}
	query := func(expression string) (model.Vector, error) {
		answer, _, err := prometheus.NewAPI(client).Query(t.Context(), expression, time.Time{})
		vector, _ := answer.(model.Vector)
		return vector, err
	}
	c.Eventually("Prometheus to scrape", func() bool {
		vector, _ := query("taintctl_pool_nodes")
		return len(vector) > 0
	})

	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	data, err := os.ReadFile(h.RepoPath(t, "examples/grafana/taintctl.json"))
	if err == nil {
		err = json.Unmarshal(data, &dashboard)
	}
	if err != nil {
		t.Fatalf("the dashboard cannot be read: %v", err)
	}
	shown := map[string]model.SampleValue{}
	for _, panel := range dashboard.Panels {
		vector, err := query(panel.Targets[0].Expr)
		if err != nil || len(vector) == 0 {
			t.Errorf("%s shows nothing: %v", panel.Title, err)
		}
		for _, sample := range vector {
			shown[panel.Title+" "+sample.Metric.String()] = sample.Value
		}
	}
	for series, want := range map[string]model.SampleValue{
		`Nodes in each pool {taints="dedicated=batch:NoSchedule"}`:                                            1,
		`What campers hold {resource="cpu", taints="dedicated=batch:NoSchedule"}`:                             0.25,
		`Pods Pending, by taint {taint="dedicated=batch:NoSchedule"}`:                                         1,
		`Findings by workload {code="camper", kind="Deployment", severity="warning", workload="shop/camper"}`: 1,
	} {
		h.Equal(t, series, shown[series], want)
	}
	if _, ok := shown[`Runs {plan="reserve-batch", state="succeeded"}`]; !ok {
		t.Errorf("no panel shows the run: %v", shown)
	}
}
