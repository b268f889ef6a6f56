package reply

import (
	"context"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/pace"
	"bobbin/memory"
)

// refresh is how often a thinking message looks for something new to show and the budget to show it.
const refresh = 500 * time.Millisecond

// frozen is how far a wait must overrun for the whole process to have stood still. Its lease may then
// have run out, which it has yet to be told.
const frozen = 2 * time.Second

// writing is what a Thinking's background knows of the calls that it has made.
type writing struct {
	signed  time.Time // the latest sign of life
	written time.Time // the latest post or edit
	shown   string
	lost    bool // the card cannot be posted, or someone deleted it

	unstored Sent
}

// update keeps the turn's progress showing until it is stopped.
func (t *Thinking) update(ctx context.Context, stop <-chan struct{}, began time.Time, store func(context.Context) error) {
	timer := time.NewTimer(refresh)
	defer timer.Stop()
	for last := false; ; {
		if card, _ := t.Card(); card.ID == "" {
			t.sign(ctx)
		}
		if early := CardDelay - time.Since(began); early > 0 {
			timer.Reset(early)
		} else {
			t.write(ctx, began, store)
			timer.Reset(refresh)
		}
		if last {
			return
		}
		slept := time.Now()
		select {
		case <-timer.C:
		case <-stop:
			last = true
		case <-ctx.Done():
			return
		}
		if time.Since(slept) > CardDelay+frozen && pace.Sleep(ctx, refresh) != nil {
			return
		}
	}
}

// sign gives or renews the sign of life.
func (t *Thinking) sign(ctx context.Context) {
	s := t.speaker
	if signed := t.writing.signed; !signed.IsZero() && (s.traits.TypingLasts == 0 || time.Since(signed) < s.traits.TypingLasts*4/5) {
		return
	}
	t.mu.Lock()
	card := t.card
	if card.Ended || !s.pacer.mayType(t.thread) {
		t.mu.Unlock()
		return
	}
	landed := make(chan struct{})
	t.signing = landed
	t.mu.Unlock()

	defer close(landed)
	t.writing.signed = time.Now()
	if err := s.platform.Typing(ctx, t.thread, card.Question, true); err != nil {
		t.log.Debug("could not show a sign of life", "error", err)
	}
}

// write makes at most one call towards showing the newest state.
func (t *Thinking) write(ctx context.Context, began time.Time, store func(context.Context) error) {
	card, _ := t.Card()
	if card.Ended || !card.Due() || t.writing.lost {
		return
	}
	var err error
	switch pacer := t.speaker.pacer; {
	case card.Unsure:
		if pacer.mayEdit(t.thread, t.name(card), time.Since(t.writing.written)) {
			err = t.find(ctx, card)
		}
	case card.ID == "":
		if t.wanted() && pacer.mayPost(t.thread, t.name(card), time.Since(began)) {
			err = t.post(ctx, card, store)
		}
	default:
		if text := t.text(); text != t.writing.shown && pacer.mayEdit(t.thread, t.name(card), time.Since(t.writing.written)) {
			err = t.edit(ctx, card, text)
		}
	}
	if err == nil {
		return
	}
	t.log.Debug("could not update the thinking message", "error", err)
	switch failure := chat.Classify(err); failure.Failure {
	case chat.Unsure, chat.Later:
		t.change(func(c *memory.Card) {
			if !c.Ended {
				t.speaker.putOff(&c.Retry, t.thread, failure)
			}
		})
	case chat.Refused, chat.Missing, chat.Gone:
		t.writing.lost = true
	}
}

func (t *Thinking) find(ctx context.Context, card memory.Card) error {
	id, err := t.speaker.platform.Find(ctx, t.thread, cardMessage(card, ""))
	if err == nil {
		t.change(func(c *memory.Card) { c.ID, c.Unsure, t.posted = id, false, id })
	}
	return err
}

func (t *Thinking) post(ctx context.Context, card memory.Card, store func(context.Context) error) error {
	t.change(func(c *memory.Card) { c.Unsure = !c.Ended })
	err := store(ctx)
	landed, wanted := make(chan struct{}), false
	t.change(func(c *memory.Card) {
		if wanted = err == nil && !c.Ended; wanted {
			t.signing = landed
		}
		c.Unsure = wanted
	})
	if !wanted {
		return err
	}
	text := t.text()
	id, err := t.speaker.platform.Post(ctx, t.thread, cardMessage(card, text))
	t.change(func(c *memory.Card) {
		c.ID, t.posted, c.Unsure = id, id, err != nil && chat.Classify(err).Failure == chat.Unsure
		if t.lingers { // the answer did not wait, so the card may stand below it
			c.Summary = ""
		}
	})
	close(landed)
	t.writing.unstored = Sent{t.thread, cardMessage(card, ""), id}
	if err != nil {
		return err
	}
	t.writing.shown, t.writing.written = text, time.Now()
	if err = store(ctx); err == nil {
		t.writing.unstored = Sent{}
	}
	return err
}

func (t *Thinking) edit(ctx context.Context, card memory.Card, text string) error {
	err := t.speaker.platform.Edit(ctx, t.thread, card.ID, cardMessage(card, text))
	if t.writing.written = time.Now(); err == nil {
		t.writing.shown = text
	}
	return err
}

// tidy makes one try at leaving the thread as an ended turn should, and tells whether more is to do.
func (t *Thinking) tidy(ctx context.Context) bool {
	t.unsign(ctx)
	card, exists := t.Card()
	if exists && card.Due() {
		if wait := t.speaker.pacer.tidyIn(); wait > 0 {
			card.Wake = time.Now().Add(wait)
		} else {
			card = t.afterTidying(card, t.clear(ctx, card))
		}
		t.change(func(c *memory.Card) { c.Summary, c.Retry = card.Summary, card.Retry })
	}
	if _, exists = t.Card(); !exists {
		t.speaker.pacer.forget(t.name(card))
	}
	return exists
}

// unsign takes back a sign of life that no post has ended.
func (t *Thinking) unsign(ctx context.Context) {
	t.mu.Lock()
	lingers, question := t.lingers, t.card.Question
	t.lingers = false
	t.mu.Unlock()
	if !lingers || !t.speaker.pacer.mayType(t.thread) {
		return
	}
	if err := t.speaker.platform.Typing(ctx, t.thread, question, false); err != nil {
		t.log.Debug("could not end the sign of life", "error", err)
	}
}

func (t *Thinking) clear(ctx context.Context, card memory.Card) error {
	if card.Unsure {
		if err := t.find(ctx, card); err != nil {
			return err
		}
		if card, _ = t.Card(); card.ID == "" {
			return nil
		}
	}
	if card.Summary == "" {
		return t.speaker.platform.Delete(ctx, t.thread, card.ID)
	}
	m := cardMessage(card, card.Summary)
	m.Buttons = nil
	return t.speaker.platform.Edit(ctx, t.thread, card.ID, m)
}

// afterTidying returns when and how to try again, or records that there is no need.
func (t *Thinking) afterTidying(card memory.Card, err error) memory.Card {
	if err != nil {
		t.log.Debug("could not tidy the thinking message", "error", err)
		switch failure := chat.Classify(err); {
		case failure.Passing():
			t.speaker.putOff(&card.Retry, t.thread, failure)
			return card
		case failure.Failure != chat.Gone && card.Summary != "": // what cannot be edited may still be deleted
			card.Summary = ""
			return card
		}
	}
	t.change(func(c *memory.Card) { c.ID, c.Unsure = "", false })
	return card
}

// name identifies a card across threads.
func (t *Thinking) name(card memory.Card) string { return t.thread.Key() + "/" + string(card.Turn) }
