package reply

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/pace"
)

const (
	// landing is how long a post whose outcome is unknown may take to show in the platform's history.
	landing = 2 * time.Second
	// retractWithin bounds the wait for the store, the thread's next owner and the platform.
	retractWithin = 15 * time.Minute
)

var verdictWait = pace.Backoff{First: 200 * time.Millisecond, Max: 5 * time.Second}

// Sent is a try at a post. If the lease ends before it is stored, the thread's next owner may have
// looked for it too early, and posted a copy.
type Sent struct {
	Where   chat.Thread
	Message chat.Message
	ID      chat.MessageID // "" if the outcome is unknown
}

// Ledger is the store's word on a thread's messages, which decides between two copies.
type Ledger interface {
	// Settled tells whether no post of the thread is waiting or in doubt.
	Settled(ctx context.Context) (bool, error)
	// Keeps tells whether an owner of the thread has recorded a message as its own.
	Keeps(ctx context.Context, id chat.MessageID) (bool, error)
}

// Retract deletes a post that came too late, once the thread's next owner has settled what stands.
func (s *Speaker) Retract(ctx context.Context, log *slog.Logger, late Sent, ledger Ledger) {
	if late.Message.Key == "" || s.traits.Local() { // nothing was tried, or clients tell copies by their key
		return
	}
	ctx, cancel := context.WithTimeout(ctx, retractWithin)
	defer cancel()
	wait := time.Duration(0)
	if late.ID == "" {
		wait = landing
	}
	for failures := 1; pace.Sleep(ctx, wait) == nil; failures++ {
		strays, err := s.strays(ctx, late, ledger)
		for _, id := range strays {
			if err = s.remove(ctx, late.Where, id); err != nil {
				break
			}
			log.Info("deleted a post that was made after the thread had passed to another owner", "id", id)
		}
		if !chat.Passing(err) {
			return
		}
		wait = max(outage.After(failures), chat.Classify(err).RetryAfter)
	}
}

func (s *Speaker) remove(ctx context.Context, t chat.Thread, id chat.MessageID) error {
	if err := s.pacer.edits.Wait(ctx); err != nil {
		return err
	}
	return s.platform.Delete(ctx, t, id)
}

// strays returns what a late post has left that no owner keeps. A reply counts only if a copy of it
// is kept, whereas nobody would ever tidy a thinking message.
func (s *Speaker) strays(ctx context.Context, late Sent, ledger Ledger) (strays []chat.MessageID, _ error) {
	if err := settle(ctx, ledger); err != nil {
		return nil, err
	}
	if late.ID != "" {
		if kept, err := ledger.Keeps(ctx, late.ID); kept || err != nil {
			return nil, err
		} else if late.Message.Kind == chat.Progress {
			return []chat.MessageID{late.ID}, nil
		}
	}
	copies, err := s.copies(ctx, late)
	if err == nil {
		err = settle(ctx, ledger) // a newer reply that looks the same is then on record
	}
	if err != nil {
		return nil, err
	}
	spare := late.Message.Kind == chat.Progress
	for _, id := range copies {
		switch kept, err := ledger.Keeps(ctx, id); {
		case err != nil:
			return nil, err
		case kept:
			spare = true
		case late.ID == "" || id == late.ID:
			strays = append(strays, id)
		}
	}
	if !spare {
		return nil, nil
	}
	return strays, nil
}

// copies returns the messages that bear a post's marker, oldest first: two at most, one for each owner.
func (s *Speaker) copies(ctx context.Context, late Sent) (ids []chat.MessageID, _ error) {
	for m := late.Message; len(ids) < 2; {
		id, err := s.platform.Find(ctx, late.Where, m)
		if chat.Passing(err) {
			return nil, err
		}
		if id == "" || slices.Contains(ids, id) {
			break
		}
		ids, m.After = append(ids, id), id
	}
	return ids, nil
}

func settle(ctx context.Context, ledger Ledger) error {
	for looks := 1; ; looks++ {
		if settled, err := ledger.Settled(ctx); settled || err != nil {
			return err
		}
		if err := pace.Sleep(ctx, verdictWait.After(looks)); err != nil {
			return err
		}
	}
}
