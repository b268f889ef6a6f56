package reply

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"bobbin/internal/chat"
)

// thread is a platform and a ledger that hold the copies of one post.
type thread struct {
	*stage
	shown   []chat.MessageID
	kept    chat.MessageID
	settles time.Time
}

func (th *thread) Find(_ context.Context, _ chat.Thread, m chat.Message) (chat.MessageID, error) {
	if i := slices.IndexFunc(th.shown, func(id chat.MessageID) bool { return id > m.After }); i >= 0 {
		return th.shown[i], nil
	}
	return "", nil
}

func (th *thread) Delete(_ context.Context, _ chat.Thread, id chat.MessageID) error {
	th.shown = slices.DeleteFunc(th.shown, func(other chat.MessageID) bool { return other == id })
	return nil
}

func (th *thread) Settled(context.Context) (bool, error) { return time.Now().After(th.settles), nil }

func (th *thread) Keeps(_ context.Context, id chat.MessageID) (bool, error) {
	return id == th.kept && time.Now().After(th.settles), nil
}

func TestALatePostIsDeletedUnlessItIsTheOnlyCopy(t *testing.T) {
	type ids = []chat.MessageID
	for name, c := range map[string]struct {
		kind        chat.MessageKind
		late, kept  chat.MessageID
		shown, want ids
	}{
		"after the copy":               {chat.Answer, "2", "1", ids{"1", "2"}, ids{"1"}},
		"before the copy":              {chat.Answer, "1", "2", ids{"1", "2"}, ids{"2"}},
		"unconfirmed, after the copy":  {chat.Answer, "", "1", ids{"1", "2"}, ids{"1"}},
		"unconfirmed, before the copy": {chat.Answer, "", "2", ids{"1", "2"}, ids{"2"}},
		"found by the next owner":      {chat.Answer, "1", "1", ids{"1"}, ids{"1"}},
		"unconfirmed and found":        {chat.Answer, "", "1", ids{"1"}, ids{"1"}},
		"the next owner gave up":       {chat.Answer, "1", "", ids{"1"}, ids{"1"}},
		"the copy has been deleted":    {chat.Answer, "2", "1", ids{"2"}, ids{"2"}},
		"a card that nobody knows":     {chat.Progress, "1", "", ids{"1"}, nil},
		"an unconfirmed card":          {chat.Progress, "", "1", ids{"1", "2"}, ids{"1"}},
		"a card that was taken over":   {chat.Progress, "1", "1", ids{"1"}, ids{"1"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				th := &thread{stage: newStage(), shown: c.shown, kept: c.kept, settles: time.Now().Add(time.Minute)}
				speaker := th.speaker()
				speaker.platform = th
				speaker.Retract(t.Context(), quiet, Sent{Message: chat.Message{Key: "k", Kind: c.kind}, ID: c.late}, th)
				if !slices.Equal(th.shown, c.want) {
					t.Errorf("the thread shows %v, want %v", th.shown, c.want)
				}
			})
		})
	}
}

func TestNodesTogetherStayWithinTheBudgetForEdits(t *testing.T) {
	for _, nodes := range []int{1, 3, 10} {
		synctest.Test(t, func(t *testing.T) {
			s := newStage()
			var turns sync.WaitGroup
			for node := range nodes {
				speaker := s.speakerAmong(nodes)
				for channel := range 4 {
					turns.Go(func() {
						card := think(t, speaker, channel, node)
						for range 50 {
							time.Sleep(time.Second)
							card.Draft(time.Now().String())
						}
						card.Pause()
						<-card.Idle()
					})
				}
			}
			turns.Wait()
			if posts, edits := len(s.made("post")), len(s.made("edit")); posts < nodes || edits > s.traits.Edits.N {
				t.Errorf("%d nodes made %d thinking messages and %d edits within a minute", nodes, posts, edits)
			}
		})
	}
}
