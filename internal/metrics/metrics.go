// Package metrics exposes the bot's figures to Prometheus. No label holds an id or anyone's words.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"bobbin/internal/journal"
)

// Metrics counts what has happened since the start. It is the handler of /metrics.
type Metrics struct {
	http.Handler
	factory                    promauto.Factory
	turns, tokens, cost, calls *prometheus.CounterVec
	waited                     *prometheus.HistogramVec
}

// New returns metrics that follow a process's work.
func New(live *journal.Live) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(prometheus.WrapRegistererWithPrefix("bobbin_", registry))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m := &Metrics{
		Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}), factory: factory,
		turns:  counter("turns_total", "Turns that have ended.", "platform", "outcome"),
		tokens: counter("tokens_total", "Tokens that turns have used. Cached ones are part of input too.", "kind"),
		cost:   counter("cost_total", "What turns have cost, in the currency of the configured prices.", "platform"),
		calls:  counter("tool_calls_total", "Tool calls of turns that have ended.", "tool", "result"),
		waited: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "answer_wait_seconds", Help: "The time from a question to its answer.",
			Buckets: []float64{.25, .5, 1, 2, 4, 8, 15, 30, 60, 120, 300},
		}, []string{"platform"}),
	}
	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "turns_running", Help: "Turns that hold a worker."},
		func() float64 { return float64(live.Running()) })
	live.OnEnded(m.observe)
	return m
}

// Watch adds a gauge that is 1 while a part of the bot works.
func (m *Metrics) Watch(part string, works func() bool) {
	options := prometheus.GaugeOpts{Name: "ready", Help: "Whether a part of the bot works.", ConstLabels: prometheus.Labels{"part": part}}
	m.factory.NewGaugeFunc(options, func() float64 {
		if works() {
			return 1
		}
		return 0
	})
}

func (m *Metrics) observe(t journal.Turn) {
	platform := t.Thread.Platform
	m.turns.WithLabelValues(platform, string(t.Outcome)).Inc()
	m.tokens.WithLabelValues("input").Add(float64(max(0, t.Usage.Input))) // a counter panics at less, and providers say what they like
	m.tokens.WithLabelValues("cached").Add(float64(max(0, t.Usage.Cached)))
	m.tokens.WithLabelValues("output").Add(float64(max(0, t.Usage.Output)))
	m.cost.WithLabelValues(platform).Add(float64(max(0, t.Usage.Cost)) / 1e6)
	if t.Outcome == journal.Answered {
		m.waited.WithLabelValues(platform).Observe(t.Waited.Seconds())
	}
	for _, use := range t.Tools {
		result := "done"
		if use.Failed {
			result = "failed"
		}
		m.calls.WithLabelValues(use.Tool, result).Inc()
	}
}
