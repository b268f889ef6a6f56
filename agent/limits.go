package agent

import (
	"cmp"
	"context"
	"math"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/journal"
	"bobbin/internal/llm"
	"bobbin/internal/phrase"
	"bobbin/memory"
)

const (
	// budgetRetry is how long a turn waits when only running turns stand between it and a budget.
	budgetRetry = 500 * time.Millisecond

	commandsPerMinute = 10

	// The bounds of the line for workers.
	maxOwnInLine = 250
	maxInLine    = 20_000

	// toldInLine is how many of a person's waiting turns say so in a minute: a flood must not use up the thinking messages.
	toldInLine = 3

	day = 24 * time.Hour
)

// budget is a daily limit, with an amount against it.
type budget struct {
	memory.Hold
	notice phrase.Phrase
}

// admit tells whether a question may be asked and is within its asker's limits, and if not says so.
func (s *session) admit(ctx context.Context, e chat.Event, asker rights) (bool, error) {
	if !asker.mayAsk {
		return false, s.shutOut(ctx, e, asker)
	}
	refusal, why, err := s.reserveBudgets(ctx, e.Author, llm.Usage{})
	if err != nil {
		return false, err
	}
	if refusal != nil && refusal.Spent {
		s.noteRule(e, journal.OverBudget)
		return false, s.turnAway(ctx, e, refusal, why)
	}
	if e.Job.Recurring { // its creator has approved its rate
		return true, nil
	}
	return s.count(ctx, e, "turns", s.Config.Limits.UserTurnsPerMinute)
}

// shutOut tells someone who may not ask, once a day. Where nobody may, the bot says nothing at all.
func (s *session) shutOut(ctx context.Context, e chat.Event, who rights) error {
	if !who.served {
		s.noteRule(e, journal.NotServed)
		return nil
	}
	if s.noteRule(e, journal.NotAllowed); e.Unasked {
		return nil
	}
	return s.turnAway(ctx, e, &memory.Refusal{Meter: "access", Until: e.Time.Add(day)}, phrase.NotAllowed)
}

// queue lets a turn into the line for workers, or ends it if that is full.
func (s *session) queue(ctx context.Context, turn *memory.Turn) (bool, error) {
	if turn.Queued {
		return true, nil
	}
	own, all, err := s.Store.InLine(ctx, s.lease.Thread.Who(turn.Asker.ID))
	if err != nil {
		return false, err
	}
	if turn.Queued = own < maxOwnInLine && all < maxInLine; turn.Queued {
		s.log.Debug("waiting for a worker", "turn", turn.ID, "ahead", all)
		told, err := s.spend(ctx, s.perMinute("queued", turn.Asker, time.Now(), toldInLine))
		turn.Quiet = turn.Quiet || told != nil
		return err == nil, err
	}
	return false, s.cutOff(ctx, turn, &memory.Refusal{Meter: "line", Until: time.Now().Add(5 * time.Minute)}, phrase.TooBusy)
}

// count counts a message against a rate of its author's, as of when it was written.
func (s *session) count(ctx context.Context, e chat.Event, rate string, limit int) (bool, error) {
	refusal, err := s.spend(ctx, s.perMinute(rate, e.Author, e.Time, limit))
	if refusal != nil {
		s.noteRule(e, journal.TooFast)
		return false, s.turnAway(ctx, e, refusal, phrase.TooFast)
	}
	return err == nil, err
}

// perMinute returns one count against a rate of a person's.
func (s *session) perMinute(rate string, p chat.Person, at time.Time, limit int) memory.Hold {
	charge := memory.Charge{Meter: rate + "/" + s.lease.Thread.Who(p.ID), Amount: 1, At: at, Until: at.Add(time.Minute)}
	if time.Since(at) > time.Minute { // catch-up keeps no order, so each past minute has a meter of its own
		charge.Meter += at.UTC().Format("/15:04")
	}
	return memory.Hold{Charge: charge, Limit: limit}
}

// afford sets aside the most that a request can cost. If a budget is spent it ends the turn, and if
// other turns hold what is left it puts the turn off until they have paid.
func (s *session) afford(ctx context.Context, turn *memory.Turn, p *profile, r llm.Request) error {
	most := llm.Usage{Input: min(sizeOf(r), p.Model.ContextTokens), Output: p.Model.MaxOutputTokens}
	most.Cost = llm.MostCost(p.Model, most)
	refusal, why, err := s.reserveBudgets(ctx, turn.Asker, most)
	switch {
	case refusal == nil:
		return err
	case !refusal.Spent:
		turn.Wake = time.Now().Add(budgetRetry)
		return errInterrupted
	}
	return cmp.Or(s.cutOff(ctx, turn, refusal, why), errInterrupted)
}

// sizeOf returns more tokens than a request is likely to count, in any language.
func sizeOf(r llm.Request) int {
	bytes := len(r.System)
	for _, tool := range r.Tools {
		bytes += len(tool.Description) + len(tool.Schema)
	}
	for _, m := range r.History {
		bytes += sizeOfMessage(m)
	}
	return bytes / 2
}

func sizeOfMessage(m llm.Message) int {
	bytes := len(m.Text) + len(m.Echo) + 4000*len(m.Images)
	for _, call := range m.Calls {
		bytes += len(call.Arguments) + len(call.Result)
	}
	return bytes
}

// pay counts a model call for a turn.
func (s *session) pay(turn *memory.Turn, used llm.Usage) {
	turn.Usage.Add(used)
	s.charge(turn.Asker, used)
}

// charge counts a model call against every budget.
func (s *session) charge(p chat.Person, used llm.Usage) {
	if used == (llm.Usage{}) {
		return
	}
	for _, b := range s.budgets(p, used) {
		s.change.Charges = append(s.change.Charges, b.Charge)
	}
}

// budgets returns the daily limits that are set, for a person in this channel. Days begin at midnight UTC.
func (s *session) budgets(p chat.Person, u llm.Usage) (all []budget) {
	now, limits := time.Now(), s.Config.Limits
	add := func(meter string, amount, limit int, notice phrase.Phrase) {
		if limit > 0 {
			charge := memory.Charge{Meter: meter, Amount: amount, At: now, Until: now.Truncate(day).Add(day)}
			all = append(all, budget{memory.Hold{Charge: charge, Limit: limit}, notice})
		}
	}
	scope := func(name string, tokens int, cost float64, notice phrase.Phrase) {
		add("tokens/"+name, u.Total(), tokens, notice)
		add("cost/"+name, u.Cost, int(math.Ceil(cost*1e6)), notice)
	}
	scope("all", limits.DailyTokens, limits.DailyCost, phrase.TotalBudget)
	scope("channel/"+s.lease.Thread.Place(), limits.ChannelDailyTokens, limits.ChannelDailyCost, phrase.ChannelBudget)
	scope("person/"+s.lease.Thread.Who(p.ID), limits.UserDailyTokens, limits.UserDailyCost, phrase.UserBudget)
	return all
}

// reserveBudgets sets a usage aside on every budget, or returns which is full and how to say so.
func (s *session) reserveBudgets(ctx context.Context, p chat.Person, u llm.Usage) (*memory.Refusal, phrase.Phrase, error) {
	budgets := s.budgets(p, u)
	holds := make([]memory.Hold, len(budgets))
	for i, b := range budgets {
		holds[i] = b.Hold
	}
	refusal, err := s.reserve(ctx, holds...)
	for _, b := range budgets {
		if refusal != nil && b.Meter == refusal.Meter {
			return refusal, b.notice, nil
		}
	}
	return nil, 0, err
}

// cutOff ends a turn that has met a limit. One that has taken steps says so even to a person who has been told.
func (s *session) cutOff(ctx context.Context, turn *memory.Turn, r *memory.Refusal, why phrase.Phrase) error {
	notice, err := s.limitNotice(ctx, turn.Asker, turn.Questions[0].Topic, time.Now(), r, why)
	if len(turn.Steps) > 0 {
		notice = why.For(turn.Questions[0].Topic, phrase.Length(time.Until(r.Until)))
	}
	if err == nil {
		s.end(turn, journal.Limited, notice)
	}
	return err
}

func (s *session) turnAway(ctx context.Context, e chat.Event, r *memory.Refusal, why phrase.Phrase) error {
	notice, err := s.limitNotice(ctx, e.Author, e.Text, e.Time, r, why)
	if notice != "" {
		s.say(e.ID, questionOf(e), notice)
	}
	return err
}

// limitNotice returns what to tell a person who is over a limit, or "" if they have been told
// since it was reached: otherwise a flood of questions would buy a flood of notices.
func (s *session) limitNotice(ctx context.Context, p chat.Person, sample string, at time.Time, r *memory.Refusal, why phrase.Phrase) (string, error) {
	once := memory.Hold{Charge: memory.Charge{Meter: "told/" + r.Meter + "/" + s.lease.Thread.Who(p.ID), Amount: 1, At: at, Until: r.Until}, Limit: 1}
	if told, err := s.spend(ctx, once); told != nil || err != nil {
		return "", err
	}
	s.log.Info("a person has reached a limit", "person", p.ID, "meter", r.Meter, "until", r.Until)
	return why.For(sample, phrase.Length(time.Until(r.Until))), nil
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
