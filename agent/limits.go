package agent

import (
	"context"
	"fmt"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/llm"
	"bobbin/internal/phrase"
	"bobbin/memory"
)

const (
	allTokens = "tokens" // the meter of everyone's tokens
	// budgetRetry is how long a turn waits when only running turns stand between it and a budget.
	budgetRetry = 500 * time.Millisecond
)

// who names a person across platforms.
func (s *session) who(p chat.Person) string { return s.lease.Thread.Platform + "/" + p.ID }

// admit tells whether a question is within its asker's limits, and if not tells the asker.
func (s *session) admit(ctx context.Context, e chat.Event) (bool, error) {
	refusal, err := s.reserve(ctx, s.tokenHolds(e.Author, 0)...)
	if err != nil {
		return false, err
	}
	if refusal != nil && refusal.Spent {
		return false, s.turnAway(ctx, e, refusal, budgetPhrase(refusal))
	}
	return s.countTurn(ctx, e)
}

// countTurn counts a message against its author's rate, as of when it was written.
func (s *session) countTurn(ctx context.Context, e chat.Event) (bool, error) {
	charge := memory.Charge{Meter: "turns/" + s.who(e.Author), Amount: 1, At: e.Time, Until: e.Time.Add(time.Minute)}
	refusal, err := s.spend(ctx, memory.Hold{Charge: charge, Limit: s.Config.Limits.UserTurnsPerMinute})
	if refusal != nil {
		return false, s.turnAway(ctx, e, refusal, phrase.TooFast)
	}
	return err == nil, err
}

// afford sets aside the most that a request can cost. If a budget is spent it ends the turn, and if
// other turns hold what is left it puts the turn off until they have paid.
func (s *session) afford(ctx context.Context, turn *memory.Turn, r llm.Request) (bool, error) {
	model := s.Config.Model
	refusal, err := s.reserve(ctx, s.tokenHolds(turn.Asker, min(sizeOf(r), model.ContextTokens)+model.MaxOutputTokens)...)
	switch {
	case refusal == nil:
		return err == nil, err
	case !refusal.Spent:
		turn.Wake = time.Now().Add(budgetRetry)
		return false, nil
	}
	notice, err := s.limitNotice(ctx, turn.Asker, turn.Questions[0].Topic, time.Now(), refusal, budgetPhrase(refusal))
	if err == nil {
		s.end(turn, notice)
	}
	return false, err
}

// sizeOf returns more tokens than a request is likely to count, in any language.
func sizeOf(r llm.Request) int {
	bytes := len(r.System)
	for _, tool := range r.Tools {
		bytes += len(tool.Description) + len(tool.Schema)
	}
	for _, m := range r.History {
		bytes += len(m.Text) + len(m.Echo)
		for _, call := range m.Calls {
			bytes += len(call.Arguments) + len(call.Result)
		}
	}
	return bytes / 2
}

func (s *session) chargeTokens(turn *memory.Turn, used llm.Usage) {
	for _, hold := range s.tokenHolds(turn.Asker, used.Total()) {
		s.change.Charges = append(s.change.Charges, hold.Charge)
	}
}

// tokenHolds returns an amount against each daily budget. Days begin at midnight UTC.
func (s *session) tokenHolds(p chat.Person, amount int) []memory.Hold {
	now := time.Now()
	daily := func(meter string, limit int) memory.Hold {
		const day = 24 * time.Hour
		return memory.Hold{Charge: memory.Charge{Meter: meter, Amount: amount, At: now, Until: now.Truncate(day).Add(day)}, Limit: limit}
	}
	limits := s.Config.Limits
	return []memory.Hold{daily(allTokens, limits.DailyTokens), daily("tokens/"+s.who(p), limits.UserDailyTokens)}
}

func budgetPhrase(r *memory.Refusal) phrase.Phrase {
	if r.Meter == allTokens {
		return phrase.TotalBudget
	}
	return phrase.UserBudget
}

func (s *session) turnAway(ctx context.Context, e chat.Event, r *memory.Refusal, why phrase.Phrase) error {
	notice, err := s.limitNotice(ctx, e.Author, e.Text, e.Time, r, why)
	if notice != "" {
		s.say(e.ID, questionOf(e), chat.Notice, notice)
	}
	return err
}

// limitNotice returns what to tell a person who is over a limit, or "" if they have been told
// since it was reached: otherwise a flood of questions would buy a flood of notices.
func (s *session) limitNotice(ctx context.Context, p chat.Person, sample string, at time.Time, r *memory.Refusal, why phrase.Phrase) (string, error) {
	once := memory.Hold{Charge: memory.Charge{Meter: "told/" + r.Meter + "/" + s.who(p), Amount: 1, At: at, Until: r.Until}, Limit: 1}
	if told, err := s.spend(ctx, once); told != nil || err != nil {
		return "", err
	}
	s.log.Info("a person has reached a limit", "person", p.ID, "meter", r.Meter, "until", r.Until)
	return why.For(sample, spell(time.Until(r.Until))), nil
}

// spend charges a known amount, if there is room for it.
func (s *session) spend(ctx context.Context, h memory.Hold) (*memory.Refusal, error) {
	refusal, err := s.reserve(ctx, h)
	if refusal == nil && err == nil {
		s.change.Charges = append(s.change.Charges, h.Charge)
	}
	return refusal, err
}

// reserve asks the store for holds, allowing for this session's charges that it has not yet seen.
func (s *session) reserve(ctx context.Context, holds ...memory.Hold) (*memory.Refusal, error) {
	for i := range holds {
		for _, c := range s.change.Charges {
			if c.Meter == holds[i].Meter {
				holds[i].Amount, holds[i].Limit = holds[i].Amount+c.Amount, holds[i].Limit-c.Amount
			}
		}
	}
	return s.Store.Reserve(ctx, s.lease, holds...)
}

// spell writes a wait for people, rounded up.
func spell(d time.Duration) string {
	if d <= time.Minute {
		return fmt.Sprintf("%d s", max(1, (d+time.Second-1)/time.Second))
	}
	minutes := (d + time.Minute - 1) / time.Minute
	if minutes < 60 {
		return fmt.Sprintf("%d min", minutes)
	}
	return fmt.Sprintf("%d h %d min", minutes/60, minutes%60)
}
