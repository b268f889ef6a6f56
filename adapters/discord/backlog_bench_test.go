package discord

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
	"bobbin/internal/sim/discordsim"
)

// wide is a server of 500 channels that the bot has been away from. Each tenth channel has missed a
// question, and each hundredth of the bot's threads a reply.
type wide struct {
	*discordsim.Server
	sim.Inbox
	backlog *backlog
	missed  []sim.Message
}

// newWide puts the bot's threads, from five hours ago, in the first channels. Four in five are archived.
func newWide(t testing.TB, threads, busyChannels int) *wide {
	w := &wide{Server: discordsim.New(t)}
	var channels []int
	for len(channels) < 500-sim.Channels {
		channels = append(channels, w.AddChannel())
	}
	for n := range sim.Channels {
		channels = append(channels, n)
	}
	w.Server.Set(func(s *discordsim.Settings) { s.Backdate = 5 * time.Hour })
	roots := make([]sim.Message, threads)
	for i := range roots {
		channel := channels[i%busyChannels]
		roots[i] = w.Say(sim.Post{Text: "old", Channel: channel, Mention: true})
		w.Say(sim.Post{Text: "old", In: &roots[i]})
		if w.Known = append(w.Known, threadOf(channel, roots[i].ID)); i < threads*4/5 {
			w.Archive(roots[i].ID, false)
		}
	}
	w.Server.Set(func(s *discordsim.Settings) { s.Backdate = 0 })
	for i := 0; i < threads; i += 100 {
		if w.missed = append(w.missed, w.Say(sim.Post{Text: "missed", In: &roots[i]})); i < threads*4/5 {
			w.Archive(roots[i].ID, false)
		}
	}
	for i := 0; i < len(channels); i += 10 {
		w.missed = append(w.missed, w.Say(sim.Post{Text: "missed", Channel: channels[i], Mention: true}))
	}
	transport, log := &http.Transport{}, slog.New(slog.DiscardHandler)
	t.Cleanup(transport.CloseIdleConnections)
	bot := New(config.Discord{Token: discordsim.Token, APIURL: w.URL(), Guilds: []string{discordsim.GuildID}}, 6*time.Hour, transport, log)
	bot.timing.catchUp = pace.Rate{}
	bot.servers.start([]presence{{ID: discordsim.GuildID}})
	tracker, err := catchup.Open(t.Context(), w, &w.Inbox, 6*time.Hour, log)
	sim.Must(t, err)
	w.backlog = newBacklog(bot, tracker)
	return w
}

func (w *wide) sweep(ctx context.Context, gap time.Duration) error {
	return w.backlog.Sweep(ctx, time.Now().Add(-gap))
}

// BenchmarkCatchUp reads without the pace that Discord's limits impose, so the time is the bot's and
// the simulator's own. The real wait follows from the calls.
func BenchmarkCatchUp(b *testing.B) {
	for _, size := range [][2]int{{0, 500}, {5000, 500}, {5000, 5}} {
		for _, gap := range []time.Duration{10 * time.Minute, 2 * time.Hour} {
			b.Run(fmt.Sprintf("threads=%d/in=%d/gap=%.0fm", size[0], size[1], gap.Minutes()), func(b *testing.B) {
				w := newWide(b, size[0], size[1])
				for b.Loop() {
					sim.Must(b, w.sweep(b.Context(), gap))
				}
				w.ExpectStored(b, w.missed)
				b.ReportMetric(float64(len(w.Stats().Calls))/float64(b.N), "calls")
			})
		}
	}
}
