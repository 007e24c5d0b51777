package prometheus

import (
	"strings"
	"testing"
)

func TestMetricsOf(t *testing.T) {
	for query, want := range map[string]string{
		`up == 0`: "up",
		`sum by (job) (rate(errors_total{code="500"}[5m])) / sum(rate(requests_total[5m])) > 0.01`: "errors_total requests_total",
		`{__name__="http.server.errors"} > 0`:                                                      "http.server.errors",
		`{__name__=~"errors_.*"} > 0`:                                                              "",
		`ALERTS{severity="page"}`:                                                                  "",
		`absent(heartbeat) or absent_over_time(tick[5m])`:                                          "",
		`absent(heartbeat) or lag > 5`:                                                             "lag",
		`vector(1) > 2`:                                                                            "",
		`errors >`:                                                                                 "",
	} {
		if got := strings.Join(metricsOf(query), " "); got != want {
			t.Errorf("%s needs %q, want %q", query, got, want)
		}
	}
}
