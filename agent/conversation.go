package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"bobbin/internal/chat"
	"bobbin/internal/links"
	"bobbin/memory"
	"bobbin/tools"
)

// conversation is a thread as its running tools may see it. It reads from the store alone, since
// the tools run beside the session.
type conversation struct {
	*Agent
	thread   chat.Thread
	start    uint64 // where the thread was last begun afresh
	readings []memory.Reading
	asker    tools.User
	step     memory.Entry // the one that is running
	// confirmed is set for a recurring job, whose text its creator has approved and which reads nothing older.
	confirmed bool
}

func (s *session) conversation(turn *memory.Turn, asker rights) conversation {
	step := *turn.Step
	step.Calls = slices.Clone(step.Calls)
	c := conversation{s.Agent, s.lease.Thread, s.state.Summary.Start, slices.Clone(s.state.Readings), asker.User, step, turn.Job.Recurring}
	if c.confirmed {
		c.start = turn.First
	}
	return c
}

// Texts implements tools.Conversation. It reads past the view: a link stays the model's own however
// long ago the model wrote it.
func (c conversation) Texts(ctx context.Context) ([]links.Text, error) {
	var view memory.View
	if c.confirmed {
		view.From = c.start
	}
	entries, err := c.Store.Entries(ctx, c.thread, view)
	if err != nil {
		return nil, err
	}
	entries = append(entries, c.step)
	latest := attachments(entries)
	latest = latest[:min(len(latest), filesShown)]
	visible := slices.Clone(entries)
	c.withhold(visible, c.readings, c.step.Turn, c.asker)
	texts := make([]links.Text, 0, 2*len(entries))
	for i, e := range entries {
		texts = append(texts, links.Text{Text: e.Text, ByModel: e.Message == "" || e.Author.Self || e.Scheduled && !c.confirmed})
		for _, call := range e.Calls {
			texts = append(texts, links.Text{Text: call.Arguments, ByModel: true})
		}
		for _, call := range visible[i].Calls {
			texts = append(texts, links.Text{Text: call.Result, ByModel: call.Status != memory.Done || c.Tools.Parrots(call.Name)})
		}
		for _, a := range e.Files {
			if !slices.Contains(latest, attachment{a, e.Message}) {
				continue
			}
			file, _, err := c.Store.File(ctx, c.thread, e.Message, a.ID)
			if err != nil {
				return nil, err
			}
			texts = append(texts, links.Text{Text: file.Text, ByModel: e.Author.Self})
		}
	}
	return texts, nil
}

// File implements tools.Conversation. Of several files with one name, it returns the latest.
func (c conversation) File(ctx context.Context, name string) (string, error) {
	entries, err := c.Store.Entries(ctx, c.thread, memory.View{From: c.start, Holding: memory.Attachments})
	if err != nil {
		return "", err
	}
	for _, a := range attachments(entries) {
		if label(a.Name) == label(name) {
			file, _, err := c.Store.File(ctx, c.thread, a.message, a.ID)
			if err == nil && file.Text == "" {
				err = errors.New("that file was not read, or holds no text")
			}
			return file.Text, err
		}
	}
	return "", fmt.Errorf("no file called %q is attached in this thread", label(name))
}
