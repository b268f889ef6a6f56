// Package doctor checks a set-up, and says how to fix what is wrong with it. It posts nothing,
// calls no tool, and makes no file that outlasts it. In a database it may make the store's schema.
package doctor

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/phrase"
)

// Check examines one part of the set-up. It returns soon after ctx ends.
type Check func(context.Context) []chat.Finding

// patience bounds a check. It is long enough for a local server to load a model.
const patience = 2 * time.Minute

var errPatience = fmt.Errorf("no answer in %s; see that it is running and not overloaded", patience)

var marks = [...]string{chat.Sound: "ok", chat.Flawed: "warn", chat.Broken: "FAIL"}

// Run runs the checks side by side and writes their findings in order, a line each. It fails if any is broken.
func Run(ctx context.Context, out io.Writer, redact func(string) string, checks ...Check) error {
	timed, cancel := context.WithTimeoutCause(ctx, patience, errPatience)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	results := make([]chan []chat.Finding, len(checks))
	for i, check := range checks {
		results[i] = make(chan []chat.Finding, 1)
		running.Go(func() { results[i] <- check(timed) })
	}
	var tally [len(marks)]int
	for _, result := range results {
		findings := <-result
		if ctx.Err() != nil {
			return fmt.Errorf("stopped before the checks were done: %w", ctx.Err())
		}
		for _, f := range findings {
			tally[f.Verdict]++
			fmt.Fprintf(out, "%-4s  %s\n", marks[f.Verdict], phrase.OneLine(redact(f.Subject+": "+f.Detail)))
		}
	}
	if tally[chat.Broken] > 0 {
		return fmt.Errorf("%s failed", phrase.Count(tally[chat.Broken], "check"))
	}
	fmt.Fprintf(out, "\nNothing is broken; %s.\n", phrase.Count(tally[chat.Flawed], "warning"))
	return nil
}

// Found is a check whose findings are known already.
func Found(findings ...chat.Finding) Check {
	return func(context.Context) []chat.Finding { return findings }
}

func finding(verdict chat.Verdict, subject, format string, args ...any) []chat.Finding {
	return []chat.Finding{{Subject: subject, Verdict: verdict, Detail: fmt.Sprintf(format, args...)}}
}
