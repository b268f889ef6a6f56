package journal

import (
	"context"
	"fmt"
	"strings"
	"time"

	"bobbin/internal/chat"
	"bobbin/memory"
)

// Sum adds up turns, with the summaries that went with them and their ratings.
// Its tags are short because a day holds one for each person.
type Sum struct {
	Questions int           `json:"q,omitempty"`
	Answered  int           `json:"a,omitempty"`
	Failed    int           `json:"f,omitempty"`
	Tokens    int           `json:"t,omitempty"`
	Cost      int           `json:"c,omitempty"` // as in llm.Usage
	Waited    time.Duration `json:"w,omitempty"` // by those who were answered
	Up        int           `json:"u,omitempty"`
	Down      int           `json:"d,omitempty"`
	// Latest is when the last turn ended, in Unix microseconds. It leads to a name, which a sum may not hold.
	Latest int64 `json:"l,omitempty"`
}

// Wait returns the mean time from a question to its answer.
func (s Sum) Wait() time.Duration { return s.Waited / time.Duration(max(1, s.Answered)) }

func (s Sum) plus(o Sum) Sum {
	return Sum{
		s.Questions + o.Questions, s.Answered + o.Answered, s.Failed + o.Failed, s.Tokens + o.Tokens, s.Cost + o.Cost,
		s.Waited + o.Waited, s.Up + o.Up, s.Down + o.Down, max(s.Latest, o.Latest),
	}
}

// Calls counts the calls of a tool.
type Calls struct {
	All    int `json:"all"`
	Failed int `json:"failed,omitempty"`
}

// Sums is one sum, and the ways to divide it.
type Sums struct {
	All      Sum              `json:"all"`
	Channels map[string]Sum   `json:"channels,omitempty"` // by Channel
	People   map[string]Sum   `json:"people,omitempty"`   // by chat.Thread.Who; a rating counts for the asker
	Tools    map[string]Calls `json:"tools,omitempty"`
}

// put sets a key of a map that may be nil, as an empty one is once it has been stored.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// Channel is chat.Thread.Place, but the same for all of a platform's direct messages. The web's
// two channels, the console and the API, stay apart.
func Channel(t chat.Thread) string {
	if t.Direct && t.Platform != chat.Web {
		t.Workspace, t.Channel = "", ""
	}
	return t.Place()
}

func (s *Sums) add(t chat.Thread, person string, sum Sum) {
	channel, who := Channel(t), t.Who(person)
	s.All = s.All.plus(sum)
	put(&s.Channels, channel, s.Channels[channel].plus(sum))
	put(&s.People, who, s.People[who].plus(sum))
}

func (s *Sums) addCalls(tool string, calls Calls) {
	put(&s.Tools, tool, Calls{s.Tools[tool].All + calls.All, s.Tools[tool].Failed + calls.Failed})
}

func (s *Sums) addTurn(t Turn) {
	sum := Sum{Questions: 1, Tokens: t.Usage.Total(), Cost: t.Usage.Cost, Latest: t.Ended.UnixMicro()}
	switch t.Outcome {
	case Answered:
		sum.Answered, sum.Waited = 1, t.Waited
	case Failed:
		sum.Failed = 1
	}
	s.add(t.Thread, t.Asker, sum)
	for _, use := range t.Tools {
		calls := Calls{All: 1}
		if use.Failed {
			calls.Failed = 1
		}
		s.addCalls(use.Tool, calls)
	}
}

func (s *Sums) addSummary(summary Summary) {
	s.add(summary.Thread, summary.Payer, Sum{Tokens: summary.Usage.Total(), Cost: summary.Usage.Cost})
}

func (s *Sums) merge(other Sums) {
	s.All = s.All.plus(other.All)
	for channel, sum := range other.Channels {
		put(&s.Channels, channel, s.Channels[channel].plus(sum))
	}
	for who, sum := range other.People {
		put(&s.People, who, s.People[who].plus(sum))
	}
	for tool, calls := range other.Tools {
		s.addCalls(tool, calls)
	}
}

// Report is the sums of some days.
type Report struct {
	Sums
	Days []Day // the oldest first
}

// Day is the sum of a day in UTC.
type Day struct {
	Start time.Time
	Sum
}

// Recent adds up the latest days, today included, as of now.
func Recent(ctx context.Context, values memory.Values, days int) (Report, error) {
	var report Report
	for _, start := range latestDays(days) {
		l, err := openLedger(ctx, values, start)
		if err == nil {
			_, err = l.catchUp(ctx, values, start.Add(day))
		}
		if err != nil {
			return report, fmt.Errorf("add up %s: %w", start.Format(time.DateOnly), err)
		}
		report.merge(l.Work)
		report.merge(l.Ratings)
		report.Days = append(report.Days, Day{start, l.Work.All.plus(l.Ratings.All)})
	}
	return report, nil
}

// LatestTurn returns the last turn in a person's sum, and whether it is still kept.
func LatestTurn(ctx context.Context, values memory.Values, who string, s Sum) (Turn, bool, error) {
	platform, _, _ := strings.Cut(who, "/")
	found, err := values.Scan(ctx, memory.Span{Prefix: memory.LogKey(TurnKind, time.UnixMicro(s.Latest), platform+"/")})
	for _, v := range found {
		if t, err := decode[Turn](v); err != nil || t.Thread.Who(t.Asker) == who {
			return t, err == nil, err
		}
	}
	return Turn{}, false, err
}
