package slack

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"bobbin/internal/catchup"
	"bobbin/internal/config"
	"bobbin/internal/pace"
	"bobbin/internal/sim"
	"bobbin/internal/sim/slacksim"
)

// wide is a workspace of 500 channels that the bot has been away from for ten minutes. Each tenth
// channel has missed a question, and each hundredth of the bot's threads a reply.
type wide struct {
	*slacksim.Server
	sim.Inbox
	archive *archive
	missed  []sim.Message
}

// newWide puts the bot's threads, from the last six days, in the first channels, among four times as much talk.
func newWide(t testing.TB, threads, busyChannels int) *wide {
	const channels = 500
	w := &wide{Server: slacksim.New(t)}
	w.Enlarge(channels)
	began := time.Now().Add(-6 * 24 * time.Hour)
	for i := range threads * 5 {
		at := began.Add(time.Duration(i) * 10 * time.Second)
		root := w.SayWith(sim.Post{Channel: i / 5 % busyChannels, Mention: i%5 == 0}, object{"ts": slacksim.Timestamp(at)})
		if i%5 == 0 {
			w.Known = append(w.Known, threadOf(root))
		}
		if i%500 == 0 {
			w.missed = append(w.missed, w.Say(sim.Post{In: &root}))
		}
	}
	for i := 0; i < channels; i += 10 {
		w.missed = append(w.missed, w.Say(sim.Post{Channel: i, Mention: true}))
	}
	transport, log := &http.Transport{}, slog.New(slog.DiscardHandler)
	t.Cleanup(transport.CloseIdleConnections)
	bot := New(config.Slack{BotToken: slacksim.BotToken, APIURL: w.APIURL()}, time.Hour, transport, log)
	bot.sweepReads.Rate, bot.threadReads.Rate = pace.Rate{}, pace.Rate{}
	tracker, err := catchup.Open(t.Context(), w, w, time.Hour, log)
	sim.Must(t, err)
	w.archive = &archive{bot, tracker}
	return w
}

func (w *wide) sweep(ctx context.Context) error {
	return w.archive.Sweep(ctx, time.Now().Add(-10*time.Minute))
}

// BenchmarkCatchUp reads without the pace that Slack's limits impose, so the time is the bot's and
// the simulator's own. The real wait follows from the calls.
func BenchmarkCatchUp(b *testing.B) {
	for _, size := range [][2]int{{0, 500}, {5000, 500}, {5000, 5}} {
		b.Run(fmt.Sprintf("threads=%d/in=%d", size[0], size[1]), func(b *testing.B) {
			w := newWide(b, size[0], size[1])
			for b.Loop() {
				sim.Must(b, w.sweep(b.Context()))
			}
			w.ExpectStored(b, w.missed)
			for unit, method := range map[string]string{"lists": "users.conversations", "channel-reads": "conversations.history", "thread-reads": "conversations.replies"} {
				b.ReportMetric(float64(w.Calls(method))/float64(b.N), unit)
			}
		})
	}
}
