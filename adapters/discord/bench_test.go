package discord

import (
	"context"
	"log/slog"
	"net/http"
	"testing"

	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/sim"
	"bobbin/internal/sim/discordsim"
)

// relayInbox hands each event to the benchmark.
type relayInbox struct {
	sim.Inbox
	heard chan chat.Event
}

func (in *relayInbox) Submit(e chat.Event, done func(error)) {
	in.heard <- e
	done(nil)
}

// The figures include the simulated server's own work.
func BenchmarkAdapter(b *testing.B) {
	server, transport, in := discordsim.New(b), &http.Transport{}, &relayInbox{heard: make(chan chat.Event, 1)}
	defer transport.CloseIdleConnections()
	bot := New(config.Discord{Token: discordsim.Token, APIURL: server.URL(), Groups: true}, 0, transport, slog.New(slog.DiscardHandler))
	ctx, cancel := context.WithCancel(b.Context())
	done := make(chan struct{})
	go func() { defer close(done); _ = bot.Listen(ctx, in, in) }()
	defer func() { cancel(); <-done }()
	sim.Await(b, "the connection", server.Connected)

	b.Run("hear", func(b *testing.B) {
		for b.Loop() {
			server.Say(sim.Post{Text: "Has anyone seen this week's release notes?"})
			<-in.heard
		}
	})
	b.Run("standing", func(b *testing.B) {
		server.SetGroup("Staff", 0)
		server.Say(sim.Post{Text: "What is it?", Mention: true})
		e := <-in.heard
		for b.Loop() {
			if _, err := bot.Standing(ctx, e.Thread, e.Author); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("hear, open a thread and answer", func(b *testing.B) {
		for b.Loop() {
			server.Say(sim.Post{Text: "What is it?", Mention: true})
			e := <-in.heard
			if _, err := bot.Post(ctx, e.Thread, chat.Message{Text: "42", Question: chat.Question{ID: e.ID, Topic: e.Text}}); err != nil {
				b.Fatal(err)
			}
		}
	})
}
