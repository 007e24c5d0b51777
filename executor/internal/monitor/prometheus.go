package monitor

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	prometheus "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// prometheusProbe is clean when the query returns no series, as an alerting rule is.
func prometheusProbe(gate plan.PrometheusGate) func(context.Context) reading {
	token := strings.TrimSpace(os.Getenv(gate.BearerTokenEnv))
	return func(ctx context.Context) reading {
		got := queryPrometheus(ctx, gate, token)
		if token != "" {
			// A proxy's error page may quote the request.
			got.problem = strings.ReplaceAll(got.problem, token, "(token)")
		}
		return got
	}
}

func queryPrometheus(ctx context.Context, gate plan.PrometheusGate, token string) reading {
	unknown := func(err error) reading { return reading{problem: "the query failed: " + err.Error(), unknown: true} }
	address, err := url.Parse(gate.URL)
	if err != nil {
		return unknown(err)
	}
	client, err := api.NewClient(api.Config{Address: gate.URL, RoundTripper: bearer{address: address, token: token}})
	if err != nil {
		return unknown(err)
	}
	// The zero time means the server's now, whatever this machine's clock says.
	value, warnings, err := prometheus.NewAPI(client).Query(ctx, gate.Query, time.Time{})
	if err != nil {
		return unknown(err)
	}
	var series []string
	switch value := value.(type) {
	case model.Vector:
		for _, sample := range value {
			series = append(series, sample.Metric.String())
		}
	case model.Matrix:
		for _, stream := range value {
			series = append(series, stream.Metric.String())
		}
	default:
		return unknown(fmt.Errorf("it returns a %s, which is never empty: compare it, as in vector(...) > 0", value.Type()))
	}
	if len(series) > 0 {
		slices.Sort(series)
		return reading{problem: "the query returns " + words.Some(series)}
	}
	// A federated store warns when it could not ask every source, and then empty proves nothing.
	if len(warnings) > 0 {
		return unknown(fmt.Errorf("the answer may be partial: %s", words.Some(warnings)))
	}
	return reading{}
}

// bearer sends the token to the plan's address only, not to wherever that redirects.
type bearer struct {
	address *url.URL
	token   string
}

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	if b.token != "" && request.URL.Scheme == b.address.Scheme && request.URL.Host == b.address.Host {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+b.token)
	}
	return api.DefaultRoundTripper.RoundTrip(request)
}
