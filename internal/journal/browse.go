package journal

import (
	"context"
	"iter"
	"strings"

	"bobbin/memory"
)

// Page selects turns, the latest first.
type Page struct {
	Before   string  // the key of the last turn on the page before
	Outcome  Outcome // "": any
	Disliked bool    // only those that someone rated down, whatever their outcome
	Size     int
}

// Turns returns a page of turns.
func Turns(ctx context.Context, values memory.Values, p Page) (turns []Turn, _ error) {
	if p.Disliked {
		return disliked(ctx, values, p)
	}
	for v, err := range candidates(ctx, values, p) {
		if err != nil || len(turns) == p.Size {
			return turns, err
		}
		if !strings.Contains(v.Text, string(p.Outcome)) { // far cheaper than decoding
			continue
		}
		if turn, err := decode[Turn](v); err != nil {
			return nil, err
		} else if p.Outcome == "" || turn.Outcome == p.Outcome {
			turns = append(turns, turn)
		}
	}
	return turns, nil
}

// candidates yields the records of turns, the latest first. It passes over the part of each day that
// its ledger shows to have none with the page's outcome, or a rare one would cost a read of them all.
func candidates(ctx context.Context, values memory.Values, p Page) iter.Seq2[memory.Value, error] {
	return func(yield func(memory.Value, error) bool) {
		var l tally
		for after, more := p.Before, true; more; {
			more = false
			for v, err := range scan(ctx, values, memory.Span{Prefix: kindPrefix(TurnKind), After: after, Reverse: true}) {
				if err == nil && p.Outcome != "" && (l.day == "" || !strings.HasPrefix(v.Key, l.day)) {
					l, err = tallyOf(ctx, values, v.Key)
				}
				if err == nil && v.Key <= l.Turn && l.Outcomes[p.Outcome] == 0 {
					after, more = l.day, true
					break
				}
				if !yield(v, err) {
					return
				}
			}
		}
	}
}

func disliked(ctx context.Context, values memory.Values, p Page) (turns []Turn, _ error) {
	last := p.Before
	for v, err := range scan(ctx, values, memory.Span{Prefix: kindPrefix(RatingKind), After: ratingsOf(last), Reverse: true}) {
		if err != nil || len(turns) == p.Size {
			return turns, err
		}
		rating, err := decode[Rating](v)
		if err != nil {
			return nil, err
		} else if rating.Score > 0 || rating.Turn == last {
			continue
		}
		turn, found, err := Read[Turn](ctx, values, rating.Turn)
		if err != nil {
			return nil, err
		} else if found {
			turns, last = append(turns, turn), rating.Turn
		}
	}
	return turns, nil
}

// Find returns the turn with a key, which may come from anywhere, and whether there is one.
func Find(ctx context.Context, values memory.Values, key string) (Turn, bool, error) {
	if !strings.HasPrefix(key, kindPrefix(TurnKind)) {
		return Turn{}, false, nil
	}
	return Read[Turn](ctx, values, key)
}

// Thumbs counts the ratings of a turn.
func Thumbs(ctx context.Context, values memory.Values, t Turn) (up, down int, err error) {
	_, err = fold(ctx, values, memory.Span{Prefix: RatingKey(t, "")}, "\xff", func(r Rating) {
		up, down = up+max(0, r.Score), down+max(0, -r.Score)
	})
	return up, down, err
}

// Entries yields a turn's entries. It reads a few at a time, since the thread may go on for years.
// For a turn that has not ended, Ended is zero.
func Entries(ctx context.Context, store memory.Store, t Turn) iter.Seq2[memory.Entry, error] {
	const window = 8
	return func(yield func(memory.Entry, error) bool) {
		state, err := store.Load(ctx, t.Thread)
		for seq := t.First; err == nil && seq <= state.Last; seq += window {
			var entries []memory.Entry
			entries, err = store.Entries(ctx, t.Thread, memory.View{From: seq, Before: seq + window})
			for _, e := range entries {
				later := e.Message == "" && !t.Ended.IsZero() && e.Time.After(t.Ended) // only the bot's own are timed by our clock
				if e.Turn == t.ID && !yield(e, nil) || e.Turn != t.ID && later {
					return
				}
			}
		}
		if err != nil {
			yield(memory.Entry{}, err)
		}
	}
}

func kindPrefix(kind string) string { return memory.LogPrefix + kind + "/" }

// ratingsOf returns the start of the keys of a turn's ratings.
func ratingsOf(turn string) string { return strings.Replace(turn, TurnKind, RatingKind, 1) }

// scan yields the values of a span, and holds only a batch of them at a time. The first is small,
// since most callers want only a few.
func scan(ctx context.Context, values memory.Values, span memory.Span) iter.Seq2[memory.Value, error] {
	return func(yield func(memory.Value, error) bool) {
		for span.Limit = 8; ctx.Err() == nil; span.Limit = min(4*span.Limit, 512) {
			batch, err := values.Scan(ctx, span)
			if err != nil {
				yield(memory.Value{}, err)
				return
			}
			for _, v := range batch {
				if span.After = v.Key; !yield(v, nil) {
					return
				}
			}
			if len(batch) < span.Limit {
				return
			}
		}
		yield(memory.Value{}, ctx.Err())
	}
}
