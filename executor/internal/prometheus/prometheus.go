// Package prometheus reads a plan's Prometheus gates, from Prometheus or any store that has its query API.
package prometheus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// Gate is one query, with a client for its server.
type Gate struct {
	Name    string
	query   string
	api     promv1.API
	secrets secrets
}

// Gates returns the plan's. It sends no request: an error is a fault of the plan, the environment or a caFile.
func Gates(p *plan.Plan) ([]*Gate, error) {
	var gates []*Gate
	for _, spec := range p.Gates.Prometheus {
		gate := &Gate{Name: spec.Name, query: spec.Query}
		transport, err := newTransport(spec, p.Dir, &gate.secrets)
		if err != nil {
			return nil, fmt.Errorf("gate %q %w", spec.Name, err)
		}
		client, err := api.NewClient(api.Config{Address: transport.base.String(), RoundTripper: transport})
		if err != nil {
			return nil, fmt.Errorf("gate %q: %w", spec.Name, err)
		}
		gate.api = promv1.NewAPI(wholeAnswers{client})
		gates = append(gates, gate)
	}
	return gates, nil
}

// Read returns the series that the query gives now, sorted. An empty answer that may be partial proves nothing, and is an error.
func (g *Gate) Read(ctx context.Context) ([]string, error) {
	series, err := g.read(ctx, g.query)
	if err != nil {
		// A proxy's error page may quote the request.
		return nil, errors.New(words.OneLine(fmt.Sprintf("%.500s", g.secrets.hide(err.Error()))))
	}
	for i := range series {
		series[i] = g.secrets.hide(series[i])
	}
	slices.Sort(series)
	return series, nil
}

func (g *Gate) read(ctx context.Context, query string) (series []string, _ error) {
	// The zero time means the server's now, whatever this machine's clock says.
	value, warnings, err := g.api.Query(ctx, query, time.Time{})
	if refusal, ok := errors.AsType[*promv1.Error](err); ok && refusal.Detail != "" {
		return nil, fmt.Errorf("%w: %s", err, strings.TrimSpace(refusal.Detail))
	} else if err != nil {
		return nil, err
	}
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
		return nil, fmt.Errorf("it returns a %s, which is never empty: compare it, as in vector(...) > 0", value.Type())
	}
	// Thanos and Mimir warn when they could not ask every source. Prometheus before 2.54 lists its hints among the warnings too.
	warnings = slices.DeleteFunc(warnings, func(text string) bool { return strings.HasPrefix(text, "PromQL info:") })
	if len(series) == 0 && len(warnings) > 0 {
		return nil, fmt.Errorf("the answer may be partial: %s", words.Some(warnings))
	}
	return series, nil
}

// wholeAnswers puts into the client's own terms what it does not know: an answer that says it is partial, and null for no series.
type wholeAnswers struct{ api.Client }

func (c wholeAnswers) Do(ctx context.Context, request *http.Request) (*http.Response, []byte, error) {
	response, body, err := c.Client.Do(ctx, request)
	var answer struct {
		Status    string   `json:"status"`
		IsPartial bool     `json:"isPartial"`
		Warnings  []string `json:"warnings"`
		Data      struct {
			ResultType string            `json:"resultType"`
			Result     []json.RawMessage `json:"result"`
		} `json:"data"`
	}
	if err != nil || response.StatusCode/100 != 2 {
		return response, body, err
	}
	// The client reports an answer that is malformed or says that it failed.
	wellFormed := json.Unmarshal(body, &answer) == nil
	if !wellFormed || answer.Status == "error" {
		return response, body, nil
	}
	if answer.IsPartial || response.StatusCode == http.StatusPartialContent || answer.Status != "success" {
		answer.Warnings = append(answer.Warnings, "the store does not say that all its sources answered")
	}
	answer.Data.Result = append([]json.RawMessage{}, answer.Data.Result...)
	body, err = json.Marshal(answer)
	return response, body, err
}
