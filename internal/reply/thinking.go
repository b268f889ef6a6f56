package reply

import (
	"cmp"
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/markdown"
	"bobbin/internal/phrase"
	"bobbin/memory"
)

const (
	// CardDelay is how long a turn runs before it gets a thinking message.
	CardDelay = time.Second
	// signPatience is how long an answer waits for a sign of life that is on its way.
	signPatience = 500 * time.Millisecond
	// A watcher is given a draft again once it has grown by one part in draftSteps. Each time costs
	// the draft's length, so telling every chunk would cost its square.
	draftSteps = 256
)

// Thinking is the one writer of a turn's sign of life and thinking message, for the length of a
// lease. Its methods belong to the lease's holder, apart from Draft, and do not wait for the
// platform: the calls run in the background, one after another, so none can overtake another.
type Thinking struct {
	speaker *Speaker
	thread  chat.Thread
	log     *slog.Logger

	idle    chan struct{} // closed when the background has nothing left to do
	stop    chan struct{} // closing it ends the updates or the tidying; nil unless one is running
	tidied  bool          // Tidy has been tried
	writing writing       // belongs to the background

	mu      sync.Mutex // guards all that follows
	card    memory.Card
	detail  config.Thinking
	outlook chat.Outlook
	told    int            // the length of the draft that a watcher was last given
	signing chan struct{}  // closed when the latest sign of life, or the card, has landed; nil before the first
	lingers bool           // no post will end the sign of life
	posted  chat.MessageID // the card's ID, from when it is learnt until Posted is called
}

// Thinking returns the writer for a card, new or stored.
func (s *Speaker) Thinking(log *slog.Logger, t chat.Thread, card memory.Card) *Thinking {
	idle := make(chan struct{})
	close(idle)
	writer := &Thinking{speaker: s, thread: cmp.Or(card.Where, t), log: log, card: card, idle: idle}
	if card.ID != "" {
		writer.writing.written = time.Now()
	}
	return writer
}

// Start begins to show that the turn is under way, unless it has begun already, as soon as synced
// returns. Before and after the card is posted, store is called to have Card stored, so that no crash
// can orphan the message.
func (t *Thinking) Start(ctx context.Context, began time.Time, synced func() error, store func(context.Context) error) {
	if t.stop != nil || t.speaker.traits.Local() {
		return
	}
	stop := make(chan struct{})
	t.stop = stop
	if card, _ := t.Card(); card.ID != "" {
		t.speaker.pacer.adopt(t.name(card))
	}
	t.speaker.pacer.expect(t.thread, 1)
	t.background(func() {
		defer t.speaker.pacer.expect(t.thread, -1)
		if synced() == nil {
			t.update(ctx, stop, began, store)
		}
	})
}

// Show sets the steps to show, in how much detail, and under them any notes.
func (t *Thinking) Show(detail config.Thinking, steps []memory.Entry, notes ...string) {
	t.mu.Lock()
	t.detail, t.outlook = detail, chat.Outlook{Turn: t.card.Turn, Steps: outline(detail, steps), Notes: notes}
	t.mu.Unlock()
	t.tell()
}

// Draft sets the text that the model is writing. Any goroutine may call it.
func (t *Thinking) Draft(text string) {
	t.mu.Lock()
	if t.detail == config.ShowAll {
		t.outlook.Draft = text
	}
	due := len(text) <= t.told || len(text) > t.told+t.told/draftSteps
	if due {
		t.told = len(text)
	}
	t.mu.Unlock()
	if due {
		t.tell()
	}
}

// tell hands the newest state to a platform that watches turns.
func (t *Thinking) tell() {
	if watch := t.speaker.traits.Watch; watch != nil {
		if outlook, card := t.newest(); !card.Ended {
			watch(t.thread, outlook)
		}
	}
}

func (t *Thinking) newest() (chat.Outlook, memory.Card) {
	t.mu.Lock()
	defer t.mu.Unlock()
	outlook := t.outlook
	outlook.Draft = t.speaker.redact(outlook.Draft)
	return outlook, t.card
}

// Pause ends the updates after one more try at showing the newest state, and the tidying after its
// present try.
func (t *Thinking) Pause() {
	if t.stop != nil {
		close(t.stop)
		t.stop = nil
	}
}

// Shelve is Pause for a long wait, in which no budget is kept for tidying the card.
func (t *Thinking) Shelve() {
	t.Pause()
	card, _ := t.Card()
	t.background(func() { t.speaker.pacer.forget(t.name(card)) })
}

// End ends the updates for good. silent says that no reply will follow.
func (t *Thinking) End(summary string, silent bool) {
	t.mu.Lock()
	t.card.Ended, t.card.Summary, t.card.Retry, t.lingers = true, summary, memory.Retry{}, silent
	t.mu.Unlock()
	t.Pause()
}

// Settle waits briefly for a sign of life or a card that is on its way, which would otherwise land
// after the reply that is about to be posted. One that takes longer is taken back by Tidy.
func (t *Thinking) Settle() {
	t.mu.Lock()
	signing, wait := t.signing, !t.lingers
	t.mu.Unlock()
	if signing == nil || !wait {
		return
	}
	select {
	case <-signing:
	case <-time.After(signPatience):
		t.mu.Lock()
		defer t.mu.Unlock()
		t.lingers = true
	}
}

// Tidy begins to shrink or delete the card if its turn has ended, and keeps trying until Pause.
func (t *Thinking) Tidy(ctx context.Context) {
	if card, exists := t.Card(); !card.Ended || t.stop != nil || t.tidied && !exists {
		return
	}
	stop := make(chan struct{})
	t.stop, t.tidied = stop, true
	t.background(func() {
		for t.tidy(ctx) {
			card, _ := t.Card()
			select {
			case <-time.After(time.Until(card.Wake)):
			case <-stop:
				return
			case <-ctx.Done():
				return
			}
		}
	})
}

// Idle returns a channel that is closed once all that was asked for so far has been tried.
func (t *Thinking) Idle() <-chan struct{} { return t.idle }

// Finished tells whether the turn has ended and nothing is left to tidy.
func (t *Thinking) Finished() bool {
	select {
	case <-t.idle:
		_, exists := t.Card()
		return t.tidied && !exists
	default:
		return false
	}
}

// Card returns the card as it should be stored, and whether it needs to be.
func (t *Thinking) Card() (card memory.Card, exists bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.card, t.card.ID != "" || t.card.Unsure
}

// Posted returns, once, the ID of a card that this writer has posted or found. Called after Card, it
// misses none that Card has reported.
func (t *Thinking) Posted() (id chat.MessageID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	id, t.posted = t.posted, ""
	return id
}

// Unstored returns the try at posting the card, if its outcome was never stored. It is for after Idle.
func (t *Thinking) Unstored() Sent { return t.writing.unstored }

func (t *Thinking) background(work func()) {
	previous, idle := t.idle, make(chan struct{})
	t.idle = idle
	go func() {
		defer close(idle)
		<-previous
		work()
	}()
}

func (t *Thinking) change(edit func(*memory.Card)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	edit(&t.card)
}

// wanted tells whether there is anything to post a card for.
func (t *Thinking) wanted() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.detail != config.ShowNone || len(t.outlook.Notes) > 0
}

// text renders the newest state.
func (t *Thinking) text() string {
	outlook, card := t.newest()
	lines := linesOf(outlook)
	if len(lines) == 0 {
		return "💭 " + phrase.Thinking.For(card.Question.Topic)
	}
	return markdown.Tail(strings.Join(lines, "\n"), t.speaker.traits.LiteralLimit)
}

func cardMessage(card memory.Card, text string) chat.Message {
	return chat.Message{
		Key: string(card.Turn) + "-thinking", Kind: chat.Progress, Text: text, Literal: true, Question: card.Question,
		Buttons: []chat.Button{{Label: "Stop", Action: chat.StopAction, Value: string(card.Turn)}},
	}
}
