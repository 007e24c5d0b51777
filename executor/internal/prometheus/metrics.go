package prometheus

import (
	"context"
	"fmt"
	"strings"

	"github.com/VictoriaMetrics/metricsql"
	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/util/sets"
)

// MissingMetrics names those that the query reads, and of which the store has no series at all now. One that cannot be asked about is left out.
func (g *Gate) MissingMetrics(ctx context.Context) []string {
	var missing []string
	for _, name := range metricsOf(g.query) {
		series, err := g.read(ctx, fmt.Sprintf("count({%s=%q})", model.MetricNameLabel, name))
		if err == nil && len(series) == 0 {
			missing = append(missing, name)
		}
	}
	return missing
}

// metricsOf names the metrics that the query needs in order to return anything. Alerts have series only while they fire, and absent() is about there being none.
func metricsOf(query string) []string {
	parsed, err := metricsql.Parse(query)
	if err != nil {
		return nil
	}
	names := namesIn(parsed)
	metricsql.VisitAll(parsed, func(e metricsql.Expr) {
		if call, ok := e.(*metricsql.FuncExpr); ok && strings.HasPrefix(call.Name, "absent") {
			names = names.Difference(namesIn(call))
		}
	})
	return sets.List(names.Delete("ALERTS", "ALERTS_FOR_STATE"))
}

func namesIn(expression metricsql.Expr) sets.Set[string] {
	names := sets.New[string]()
	metricsql.VisitAll(expression, func(e metricsql.Expr) {
		selector, ok := e.(*metricsql.MetricExpr)
		if !ok || len(selector.LabelFilterss) != 1 {
			return
		}
		for _, filter := range selector.LabelFilterss[0] {
			if filter.Label == model.MetricNameLabel && !filter.IsRegexp && !filter.IsNegative {
				names.Insert(filter.Value)
			}
		}
	})
	return names
}
