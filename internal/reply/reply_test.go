package reply

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/markdown"
	"bobbin/internal/pace"
	"bobbin/memory"
)

// stage is a platform without a network, for what depends on the passing of minutes.
// The real adapters meet this package in the tests of cmd/bot.
type stage struct {
	chat.Platform
	traits chat.Traits
	fail   func(call string, m chat.Message) error
	typing time.Duration // how long a sign of life takes

	mu    sync.Mutex
	calls []string
}

func newStage() *stage {
	return &stage{
		traits: chat.Traits{
			Dialect: markdown.Dialect{Limit: 100}, LiteralLimit: 500, MaxParts: 3,
			Edits: pace.Rate{N: 45, Per: time.Minute}, EditGap: 2 * time.Second,
			ChannelPosts: pace.Rate{N: 5, Per: 5 * time.Second}, TypingLasts: 10 * time.Second,
		},
		fail: func(string, chat.Message) error { return nil },
	}
}

func (s *stage) speaker() *Speaker { return s.speakerAmong(1) }

func (s *stage) speakerAmong(nodes int) *Speaker {
	return NewSpeaker(s, func() int { return nodes }, func(text string) string { return text })
}

func (s *stage) note(call string, m chat.Message) error {
	if err := s.fail(call, m); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, strings.TrimSpace(call+" "+m.Text))
	return nil
}

func (s *stage) made(prefix string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.calls), func(call string) bool { return !strings.HasPrefix(call, prefix) })
}

func (s *stage) Traits() chat.Traits { return s.traits }

func (s *stage) Typing(_ context.Context, _ chat.Thread, _ chat.Question, on bool) error {
	time.Sleep(s.typing)
	return s.note(fmt.Sprint("typing ", on), chat.Message{})
}

func (s *stage) Post(_ context.Context, _ chat.Thread, m chat.Message) (chat.MessageID, error) {
	if err := s.note("post", m); err != nil {
		return "", err
	}
	return chat.MessageID(m.Key), nil
}

func (s *stage) Find(context.Context, chat.Thread, chat.Message) (chat.MessageID, error) {
	return "", s.note("find", chat.Message{})
}

func (s *stage) Edit(_ context.Context, _ chat.Thread, _ chat.MessageID, m chat.Message) error {
	return s.note("edit", m)
}

func (s *stage) Delete(context.Context, chat.Thread, chat.MessageID) error {
	return s.note("delete", chat.Message{})
}

var quiet = slog.New(slog.DiscardHandler)

func failure(f chat.Failure) error { return &chat.SendError{Failure: f, Err: errors.New("no")} }

func think(t *testing.T, s *Speaker, channel, turn int) *Thinking {
	card := s.Thinking(quiet, chat.Thread{Channel: fmt.Sprint(channel)}, memory.Card{Turn: chat.MessageID(fmt.Sprint(turn))})
	card.Show(config.ShowAll, nil)
	card.Start(t.Context(), time.Now(), func() error { return nil }, func(context.Context) error { return nil })
	return card
}

func finish(t *testing.T, card *Thinking, summary string) {
	card.End(summary, false)
	card.Settle()
	card.Tidy(t.Context())
	card.Pause()
	<-card.Idle()
}

func drain(t *testing.T, s *Speaker, messages ...chat.Message) {
	box := &memory.Outbox{Posts: Like(memory.Post{}, messages)}
	for len(box.Posts) > 0 {
		time.Sleep(time.Until(box.Wake))
		s.Deliver(t.Context(), quiet, chat.Thread{}, box)
	}
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}

func TestAQuickTurnGetsOnlyASignOfLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStage()
		card := think(t, s.speaker(), 0, 0)
		time.Sleep(900 * time.Millisecond)
		finish(t, card, "2 steps")
		if expect(t, s.made(""), "typing true"); !card.Finished() {
			t.Error("something is left to tidy")
		}
	})
}

func TestOnlyTheNewestStateIsShown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStage()
		card := think(t, s.speaker(), 0, 0)
		time.Sleep(1100 * time.Millisecond)
		for _, draft := range []string{"a", "ab", "abc"} {
			card.Draft(draft)
			time.Sleep(600 * time.Millisecond)
		}
		time.Sleep(time.Minute)
		finish(t, card, "2 steps")
		expect(t, s.made(""), "typing true", "post 💭 Thinking…", "edit 💭 abc", "edit 2 steps")
	})
}

func TestASignOfLifeNeverOutlastsTheAnswer(t *testing.T) {
	for takes, want := range map[time.Duration][]string{
		200 * time.Millisecond: {"typing true", "post answer"},
		3 * time.Second:        {"post answer", "typing true", "typing false"},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newStage()
			s.typing = takes
			speaker := s.speaker()
			card := think(t, speaker, 0, 0)
			synctest.Wait()
			card.End("", false)
			card.Settle()
			drain(t, speaker, chat.Message{Text: "answer"})
			card.Tidy(t.Context())
			<-card.Idle()
			expect(t, s.made(""), want...)
		})
	}
}

func TestACardOnItsWayLandsBeforeTheAnswerOrIsDeleted(t *testing.T) {
	for takes, want := range map[time.Duration]string{200 * time.Millisecond: "edit 2 steps", 3 * time.Second: "delete"} {
		synctest.Test(t, func(t *testing.T) {
			s := newStage()
			s.fail = func(call string, _ chat.Message) error {
				if call == "post" {
					time.Sleep(takes)
				}
				return nil
			}
			card := think(t, s.speaker(), 0, 0)
			time.Sleep(CardDelay + time.Millisecond)
			finish(t, card, "2 steps")
			expect(t, s.made(want), want)
		})
	}
}

func TestBusyCardsLeaveRoomToTidyEveryOneAtOnce(t *testing.T) {
	for _, turns := range []int{1, 10, 100} {
		synctest.Test(t, func(t *testing.T) {
			s, spent := newStage(), pace.Window{Rate: pace.Rate{N: 45, Per: time.Minute}}
			s.fail = func(call string, _ chat.Message) error {
				if (call == "edit" || call == "delete") && spent.Take() > 0 {
					t.Errorf("%d turns overspent the budget", turns)
				}
				return nil
			}
			speaker := s.speaker()
			var cards []*Thinking
			for i := range turns {
				cards = append(cards, think(t, speaker, i, i))
			}
			for second := range 180 {
				for _, card := range cards {
					card.Draft(fmt.Sprint(second))
				}
				time.Sleep(time.Second)
			}
			for _, card := range cards {
				finish(t, card, "")
			}
			posts, edits, deletes := len(s.made("post")), len(s.made("edit")), len(s.made("delete"))
			if posts != min(turns, 45) || deletes != posts || turns < 45 && edits < 60 {
				t.Errorf("%d turns made %d posts, %d edits and %d deletions", turns, posts, edits, deletes)
			}
		})
	}
}

func TestCardsLeaveTheirChannelRoomForAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStage()
		speaker := s.speaker()
		var cards []*Thinking
		for i := range 4 {
			cards = append(cards, think(t, speaker, 0, i))
		}
		time.Sleep(longTurn)
		expect(t, s.made("post"), "post 💭 Thinking…")
		time.Sleep(5 * time.Second)
		if n := len(s.made("post")); n != 4 {
			t.Errorf("%d of 4 long turns have a card", n)
		}
		for _, card := range cards {
			finish(t, card, "")
		}
	})
}

func TestACardThatCannotBeEditedIsDeleted(t *testing.T) {
	s := newStage()
	s.fail = func(call string, _ chat.Message) error {
		if call == "edit" {
			return failure(chat.Missing)
		}
		return nil
	}
	card := s.speaker().Thinking(quiet, chat.Thread{}, memory.Card{ID: "1", Ended: true, Summary: "2 steps"})
	card.Tidy(t.Context())
	<-card.Idle()
	if expect(t, s.made(""), "delete"); !card.Finished() {
		t.Error("something is left to tidy")
	}
}

func TestDeliveryOutlastsADaysOutageAndLooksBeforeItResends(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, back, tries := newStage(), time.Now().Add(24*time.Hour), 0
		s.fail = func(string, chat.Message) error {
			if time.Now().Before(back) {
				tries++
				return failure(chat.Unsure)
			}
			return nil
		}
		drain(t, s.speaker(), chat.Message{Text: "one"}, chat.Message{Text: "two"})
		expect(t, s.made(""), "find", "post one", "post two")
		if late := time.Since(back); late > outage.Max || tries > 24*60*6 {
			t.Errorf("delivered %s after the outage, in which it tried %d times", late, tries)
		}
	})
}

func TestDeliveryWaitsAsTold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, start := newStage(), time.Now()
		s.fail = func(string, chat.Message) error {
			if time.Since(start) == 0 {
				return &chat.SendError{Failure: chat.Later, RetryAfter: 42 * time.Second, Err: errors.New("429")}
			}
			return nil
		}
		drain(t, s.speaker(), chat.Message{Text: "one"})
		if expect(t, s.made(""), "post one"); time.Since(start) != 42*time.Second {
			t.Errorf("waited %s", time.Since(start))
		}
	})
}

func TestALongAnswerThatCannotBeAttachedIsPostedUpToAPoint(t *testing.T) {
	for paragraphs, want := range map[int]string{6: "0 1 2 3 4 5", 20: "0 1 2 3 4 5 6 7 8 9 Part 19"} {
		s := newStage()
		s.fail = func(_ string, m chat.Message) error {
			if m.File != nil {
				return failure(chat.Refused)
			}
			return nil
		}
		var text strings.Builder
		for i := range paragraphs {
			fmt.Fprintf(&text, "%d %s\n\n", i, strings.Repeat("x", 80))
		}
		speaker := s.speaker()
		drain(t, speaker, speaker.Compose(chat.Message{Kind: chat.Answer, Text: text.String()})...)
		var starts []string
		for _, post := range s.made("post") {
			starts = append(starts, strings.Fields(post)[1])
		}
		expect(t, starts, strings.Fields(want)...)
	}
}

func TestAnExhibitIsShownWholeOrNotAtAll(t *testing.T) {
	long := strings.Repeat("a", 400) + "\n" + strings.Repeat("b", 400)
	for refused, want := range map[string]int{"nothing": 2, "the file": 3, "bbb": 1} {
		s := newStage()
		s.fail = func(_ string, m chat.Message) error {
			if m.File != nil && refused != "nothing" || strings.Contains(m.Text, refused) {
				return failure(chat.Refused)
			}
			return nil
		}
		speaker := s.speaker()
		drain(t, speaker, speaker.Exhibit(chat.Message{Kind: chat.Notice, Text: "Approve?"}, "call.json", long)...)
		if asked := len(s.made("post Approve?")) == 1; len(s.made("post")) != want || asked == (refused == "bbb") {
			t.Errorf("with %s refused, it made %.40q", refused, s.made("post"))
		}
	}
}

// deliverAll sends one answer from each of many threads at once, and returns when the last is out.
func deliverAll(t *testing.T, s *stage, threads int) time.Duration {
	speaker, start := s.speaker(), time.Now()
	var wg sync.WaitGroup
	for range threads {
		wg.Go(func() { drain(t, speaker, chat.Message{Text: "answer"}) })
		synctest.Wait()
	}
	wg.Wait()
	if n := len(s.made("post")); n != threads {
		t.Errorf("%d posts for %d answers", n, threads)
	}
	return time.Since(start)
}

func TestAnswersHeldByARateLimitDoNotReturnInAHerd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStage()
		var refused atomic.Int32
		limit := pace.Window{Rate: s.traits.ChannelPosts}
		s.fail = func(string, chat.Message) error {
			if wait := limit.Take(); wait > 0 {
				refused.Add(1)
				return &chat.SendError{Failure: chat.Later, RetryAfter: wait, Err: errors.New("429")}
			}
			return nil
		}
		if took := deliverAll(t, s, 50); refused.Load() > 1 || took > 46*time.Second {
			t.Errorf("%d refusals in %s, where the limit allows one in 45s", refused.Load(), took)
		}
	})
}

func TestOneOutboxProbesAnOutageForAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, back := newStage(), time.Now().Add(30*time.Second)
		s.fail = func(call string, _ chat.Message) error {
			if call == "post" && time.Now().Before(back) {
				return failure(chat.Unsure)
			}
			return nil
		}
		if took := deliverAll(t, s, 20); len(s.made("find")) > 20+11 || took > 40*time.Second {
			t.Errorf("%d looks in %s", len(s.made("find")), took)
		}
	})
}

func TestAWatcherIsToldALongDraftInGrowingSteps(t *testing.T) {
	s, told, latest := newStage(), 0, ""
	s.traits.Watch = func(_ chat.Thread, o chat.Outlook) { told, latest = told+len(o.Draft), o.Draft }
	card := s.speaker().Thinking(slog.New(slog.DiscardHandler), chat.Thread{}, memory.Card{})
	card.Show(config.ShowAll, nil)
	text := strings.Repeat("a word, ", 1<<17)
	for end := 8; end <= len(text); end += 8 {
		if card.Draft(text[:end]); len(latest) < end-end/100 {
			t.Fatalf("the watcher has %d bytes of %d", len(latest), end)
		}
	}
	if told > 2*draftSteps*len(text) {
		t.Errorf("a draft of %d bytes cost %d", len(text), told)
	}
	if card.Draft("anew"); latest != "anew" {
		t.Error("a draft that began again was not told")
	}
}
