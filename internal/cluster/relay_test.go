package cluster

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"bobbin/internal/chat"
)

// wire joins two nodes, one way.
type wire struct{ receive func([]byte) }

func (*wire) Nodes() int                       { return 2 }
func (w *wire) Subscribe(receive func([]byte)) { w.receive = receive }

func (w *wire) Publish(_ context.Context, payload []byte) error {
	w.receive(payload)
	return nil
}

// screen is a platform that writes down what it is told.
type screen struct {
	chat.Local
	mu    sync.Mutex
	shown []string
}

func (s *screen) show(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shown = append(s.shown, text)
}

func (s *screen) Traits() chat.Traits {
	return chat.Traits{Watch: func(_ chat.Thread, o chat.Outlook) { s.show(o.Draft) }}
}

func (s *screen) Listen(ctx context.Context, _ chat.Inbox, _ chat.State) error {
	<-ctx.Done()
	return nil
}

func (s *screen) Post(_ context.Context, _ chat.Thread, m chat.Message) (chat.MessageID, error) {
	s.show(m.Text)
	return "", nil
}

func TestAnotherNodeSeesFewDraftsAndThenTheAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var here, there screen
		peers, log := &wire{}, slog.New(slog.DiscardHandler)
		relay := NewRelay(&here, peers, log)
		NewRelay(&there, peers, log)
		ctx, stop := context.WithCancel(t.Context())
		var listening sync.WaitGroup
		listening.Go(func() { _ = relay.Listen(ctx, nil, nil) })

		const tokens = 950
		for i := range tokens {
			time.Sleep(time.Millisecond)
			relay.Traits().Watch(chat.Thread{}, chat.Outlook{Draft: strings.Repeat("x", i+1)})
		}
		if _, err := relay.Post(ctx, chat.Thread{}, chat.Message{Text: "answer"}); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Second)
		stop()
		listening.Wait()

		if len(here.shown) != tokens+1 {
			t.Errorf("the turn's own node was told of %d changes", len(here.shown))
		}
		if n := len(there.shown); n < 10 || n > 12 || len(there.shown[n-2]) != tokens || there.shown[n-1] != "answer" {
			t.Errorf("the other node was told %.10q", there.shown)
		}
	})
}
