package journal

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc64"
	"time"

	"bobbin/memory"
)

const (
	ledgerKind = "day"
	day        = 24 * time.Hour
	// commitTime is far longer than a record takes to be stored once its key has been made.
	commitTime = 30 * time.Second
)

// A ledger is a day's sums as far as they have been worked out, so that a reader need add only
// what came since. It is derived from the other records, so any process may replace it.
type ledger struct {
	start time.Time

	tally
	Work    Sums   `json:"work"`
	Summary string `json:"summary,omitempty"` // the key of the last one in Work
	// A day's ratings may change at any later time. Checksum is of those that are in Ratings.
	Ratings  Sums   `json:"ratings"`
	Checksum uint64 `json:"checksum,omitempty,string"`
}

// A tally is the small part of a ledger, which is quick to read alone.
type tally struct {
	day string // the start of its turns' keys

	Turn     string          `json:"turn,omitempty"` // the key of the last one that is counted
	Outcomes map[Outcome]int `json:"outcomes,omitempty"`
}

// tallyOf returns the tally of the day of a turn's record.
func tallyOf(ctx context.Context, values memory.Values, turn string) (tally, error) {
	ended, _ := memory.Logged(turn)
	l := ledger{start: ended.Truncate(day)}
	t, _, err := Read[tally](ctx, values, l.key())
	t.day = l.span(TurnKind, "").Prefix
	return t, err
}

// Settle stores the sums of the latest days, which makes Recent quick. It writes only what has changed.
func Settle(ctx context.Context, values memory.Values, days int) error {
	for _, start := range latestDays(days) {
		if err := settle(ctx, values, start); err != nil {
			return fmt.Errorf("add up %s: %w", start.Format(time.DateOnly), err)
		}
	}
	return nil
}

func settle(ctx context.Context, values memory.Values, start time.Time) error {
	l, err := openLedger(ctx, values, start)
	if err != nil {
		return err
	}
	if changed, err := l.catchUp(ctx, values, time.Now().Add(-commitTime)); err != nil || !changed {
		return err
	}
	data, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return values.Set(ctx, l.key(), string(data))
}

func latestDays(n int) []time.Time {
	today, starts := time.Now().UTC().Truncate(day), make([]time.Time, n)
	for i := range starts {
		starts[i] = today.AddDate(0, 0, i+1-n)
	}
	return starts
}

func openLedger(ctx context.Context, values memory.Values, start time.Time) (*ledger, error) {
	l, _, err := Read[ledger](ctx, values, (&ledger{start: start}).key())
	l.start = start
	return &l, err
}

// key holds the day's end, so that the ledger expires with the last of its records.
func (l *ledger) key() string { return memory.LogKey(ledgerKind, l.start.Add(day), "sums") }

// span selects the day's records of a kind that follow a key.
func (l *ledger) span(kind, after string) memory.Span {
	return memory.Span{Prefix: kindPrefix(kind) + l.start.Format(time.DateOnly), After: after}
}

// catchUp adds the records made before a time, and tells whether that changed anything.
func (l *ledger) catchUp(ctx context.Context, values memory.Values, before time.Time) (changed bool, err error) {
	turn, summary, checksum := l.Turn, l.Summary, l.Checksum
	if l.Turn, err = fold(ctx, values, l.span(TurnKind, turn), memory.LogKey(TurnKind, before, ""), l.addTurn); err != nil {
		return false, err
	}
	if l.Summary, err = fold(ctx, values, l.span(SummaryKind, summary), memory.LogKey(SummaryKind, before, ""), l.Work.addSummary); err != nil {
		return false, err
	}
	err = l.recount(ctx, values)
	return l.Turn != turn || l.Summary != summary || l.Checksum != checksum, err
}

func (l *ledger) addTurn(t Turn) {
	l.Work.addTurn(t)
	put(&l.Outcomes, t.Outcome, l.Outcomes[t.Outcome]+1)
}

// fold passes on the records of a span that come before a key, and returns where it got to.
func fold[T any](ctx context.Context, values memory.Values, span memory.Span, end string, add func(T)) (last string, err error) {
	last = span.After
	for v, err := range scan(ctx, values, span) {
		if err != nil || v.Key >= end {
			return last, err
		}
		record, err := decode[T](v)
		if err != nil {
			return last, err
		}
		add(record)
		last = v.Key
	}
	return last, nil
}

// recount adds up the day's ratings afresh, if they have changed.
func (l *ledger) recount(ctx context.Context, values memory.Values) error {
	stored, err := values.Scan(ctx, l.span(RatingKind, ""))
	var checksum uint64
	for _, v := range stored {
		checksum = crc64.Update(checksum, crc64.MakeTable(crc64.ECMA), []byte(v.Text))
	}
	if err != nil || checksum == l.Checksum {
		return err
	}
	l.Ratings, l.Checksum = Sums{}, checksum
	for _, v := range stored {
		rating, err := decode[Rating](v)
		if err != nil {
			return err
		}
		turn, found, err := Read[Turn](ctx, values, rating.Turn)
		if err != nil {
			return err
		} else if found {
			l.Ratings.add(turn.Thread, turn.Asker, Sum{Up: max(0, rating.Score), Down: max(0, -rating.Score)})
		}
	}
	return nil
}
