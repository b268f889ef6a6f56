package eval

import (
	"fmt"
	"io"
	"strings"
	"time"

	"bobbin/internal/llm"
	"bobbin/internal/phrase"
)

const quoteLength = 400

// result is how a case came out. Its transcript is the last turn's; usage and time are of all.
type result struct {
	transcript
	faults []string
	usage  llm.Usage
	took   time.Duration
}

// report prints each case as it runs, and then the sums.
type report struct {
	out                io.Writer
	total, run, passed int
	steps              int
	usage              llm.Usage
	took               time.Duration
}

func (r *report) begin(name string) { fmt.Fprintf(r.out, "[%d/%d] %s ... ", r.run+1, r.total, name) }

func (r *report) add(c result) {
	verdict, steps := "FAIL", c.steps
	if len(c.faults) == 0 {
		verdict = "pass"
		r.passed++
	}
	if c.answer != "" {
		steps++
	}
	r.run, r.steps, r.took = r.run+1, r.steps+steps, r.took+c.took
	r.usage.Add(c.usage)
	fmt.Fprintf(r.out, "%s (%s, %s, %.1f s)\n", verdict, phrase.Count(steps, "step"), phrase.Count(c.usage.Total(), "token"), c.took.Seconds())
	if len(c.faults) > 0 {
		r.explain(c)
	}
}

func (r *report) explain(c result) {
	line := func(label, text string) { fmt.Fprintf(r.out, "    %s %s\n", label, oneLine(text, quoteLength)) }
	for _, fault := range c.faults {
		line("✗", fault)
	}
	for _, call := range c.calls {
		line("call:", call.Name+" "+call.Arguments+" → "+oneLine(call.Result, quoteLength/4))
	}
	if c.answer != "" {
		line("answer:", c.answer)
	}
}

// sum prints the totals, and fails unless every case has passed.
func (r *report) sum() error {
	each := float64(r.run)
	figures := []string{
		fmt.Sprintf("%s (%.1f a case)", phrase.Count(r.steps, "step"), float64(r.steps)/each),
		fmt.Sprintf("%s (%d in, %d out)", phrase.Count(r.usage.Total(), "token"), r.usage.Input, r.usage.Output),
		fmt.Sprintf("%.1f s (%.1f a case)", r.took.Seconds(), r.took.Seconds()/each),
	}
	if r.usage.Cost > 0 {
		figures = append(figures, fmt.Sprintf("cost %.4f", float64(r.usage.Cost)/1e6))
	}
	fmt.Fprintf(r.out, "\n%d of %d passed (%d%%): %s\n", r.passed, r.run, 100*r.passed/r.run, strings.Join(figures, ", "))
	if r.passed < r.total {
		return fmt.Errorf("%d of %s failed", r.total-r.passed, phrase.Count(r.total, "case"))
	}
	return nil
}

// abort ends a run that cannot go on, with the sums so far.
func (r *report) abort(cause error) error {
	if fmt.Fprintln(r.out, "stopped"); r.run > 0 {
		_ = r.sum() // cause says more
	}
	return fmt.Errorf("stopped after %d of %s: %w", r.run, phrase.Count(r.total, "case"), cause)
}
