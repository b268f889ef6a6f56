package discord

import (
	"context"
	"fmt"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/pace"
)

// Discord resets the token of a bot that identifies 1,000 times in a day. A burst and a steady
// refill allow 820, and quick restarts never wait.
const (
	identifyBurst  = 100
	identifyRefill = 2 * time.Minute
	identifyKey    = "identifies_repaid"
)

// identifyBudget rations new sessions, across restarts and nodes.
type identifyBudget struct {
	state  chat.State
	gap    time.Duration
	repaid time.Time // when the budget is full again
	last   time.Time // this process's latest Identify
}

func loadIdentifyBudget(ctx context.Context, state chat.State, gap time.Duration) (*identifyBudget, error) {
	text, err := state.Get(ctx, identifyKey)
	if err != nil {
		return nil, fmt.Errorf("load the count of Discord sessions: %w", err)
	}
	b := &identifyBudget{state: state, gap: gap}
	b.repaid, _ = time.Parse(time.RFC3339, text) // if it is unset, the budget is full
	if empty := time.Now().Add(identifyBurst * identifyRefill); b.repaid.After(empty) {
		b.repaid = empty // the clock has been set back
	}
	return b, nil
}

// overdrawn returns the time until the budget allows an Identify.
func (b *identifyBudget) overdrawn() time.Duration {
	return max(0, time.Until(b.repaid.Add(-(identifyBurst-1)*identifyRefill)))
}

// await waits until the budget allows an Identify, and the last is far enough behind.
func (b *identifyBudget) await(ctx context.Context) error {
	return pace.Sleep(ctx, max(b.overdrawn(), time.Until(b.last.Add(b.gap))))
}

// spend counts an Identify that is about to be sent. It counts even if it cannot be stored.
func (b *identifyBudget) spend(ctx context.Context) error {
	if b.last = time.Now(); b.repaid.Before(b.last) {
		b.repaid = b.last
	}
	b.repaid = b.repaid.Add(identifyRefill)
	return b.state.Update(ctx, identifyKey, func(text string) (string, error) {
		if stored, _ := time.Parse(time.RFC3339, text); !stored.Before(b.repaid) && time.Until(stored) <= identifyBurst*identifyRefill {
			b.repaid = stored.Add(identifyRefill) // another node has spent since
		}
		return b.repaid.Format(time.RFC3339Nano), nil
	})
}
