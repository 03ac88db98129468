package operator

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

type metrics struct {
	state   *prometheus.GaugeVec
	seconds *prometheus.HistogramVec
	drift   prometheus.Counter
}

func newMetrics(registry prometheus.Registerer) *metrics {
	m := &metrics{
		state: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "davit_cluster_state", Help: "1 for the condition of a cluster that is true, with its reason.",
		}, []string{"kind", "namespace", "name", "condition", "reason"}),
		seconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "davit_operation_seconds", Help: "How long plans and applies took, by result.",
			Buckets: prometheus.ExponentialBuckets(0.05, 4, 9),
		}, []string{"operation", "result"}),
		drift: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "davit_drift_repairs_total", Help: "Applies that started because a Ready cluster had changed.",
		}),
	}
	registry.MustRegister(m.state, m.seconds, m.drift)
	return m
}

// show moves a cluster's one series from the state it was shown in to another. Either may be the zero state.
func (m *metrics) show(k key, from, to state) {
	labels := func(s state) []string { return []string{k.kind.resource(), k.Namespace, k.Name, s.condition, s.reason} }
	if from.condition != to.condition || from.reason != to.reason {
		m.state.DeleteLabelValues(labels(from)...)
	}
	if to.condition != "" {
		m.state.WithLabelValues(labels(to)...).Set(1)
	}
}

func (m *metrics) record(ctx context.Context, operation string, start time.Time, err error) {
	result := "success"
	if ctx.Err() != nil {
		result = "interrupted"
	} else if err != nil {
		result = "error"
	}
	m.seconds.WithLabelValues(operation, result).Observe(time.Since(start).Seconds())
}
