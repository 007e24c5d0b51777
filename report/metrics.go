package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
)

// metrics collects gauges for the Prometheus text format.
type metrics struct{ registry *prometheus.Registry }

func newMetrics() metrics { return metrics{prometheus.NewRegistry()} }

// gauge adds up what has the same labels, as two workloads of one custom resource do.
func (m metrics) gauge(name, help string, labels ...string) func(value float64, values ...string) {
	vector := prometheus.NewGaugeVec(prometheus.GaugeOpts{Namespace: "taintctl", Name: name, Help: help}, labels)
	m.registry.MustRegister(vector)
	return func(value float64, values ...string) {
		for i := range values {
			values[i] = strings.ToValidUTF8(Clean(values[i]), "?")
		}
		vector.WithLabelValues(values...).Add(value)
	}
}

func (m metrics) write(w io.Writer) error {
	families, err := m.registry.Gather()
	if err != nil {
		return fmt.Errorf("gathering metrics: %w", err)
	}
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(w, family); err != nil {
			return fmt.Errorf("writing metrics: %w", err)
		}
	}
	return nil
}
