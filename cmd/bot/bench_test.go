package main

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"bobbin/internal/sim"
	"bobbin/internal/sim/modelsim"
)

// answering starts a bot with no limits and an instant model, and returns a function that asks and
// waits for the answer to reach the platform. The figures include the simulated servers' own work.
func answering(b *testing.B, platform string) func(sim.Post) sim.Message {
	bot := newBot(b, platform)
	bot.tables["limits"] = "user_turns_per_minute = 100000000\nuser_daily_tokens = 100000000000\ndaily_tokens = 100000000000"
	bot.model.Script(summarising(modelsim.InTurn(modelsim.Reply{Text: "NOTES"})))
	var waiting sync.Map
	bot.Record().Inject(func(w sim.Write) sim.Fault {
		if answered, ok := waiting.LoadAndDelete(w.Text); ok {
			close(answered.(chan struct{}))
		}
		return sim.None
	})
	bot.start()
	serial := 0
	return func(p sim.Post) sim.Message {
		serial++
		answered := make(chan struct{})
		waiting.Store(fmt.Sprint("Re: number ", serial), answered)
		p.Mention, p.Text = true, strings.TrimSpace(fmt.Sprint(p.Text, "\nnumber ", serial))
		q := bot.Say(p)
		<-answered
		return q
	}
}

func BenchmarkAnswer(b *testing.B) {
	for platform := range platforms {
		b.Run(platform+"/new thread", func(b *testing.B) {
			ask := answering(b, platform)
			for person := 0; b.Loop(); person++ {
				ask(sim.Post{Person: person})
			}
		})
		b.Run(platform+"/long thread", func(b *testing.B) {
			ask := answering(b, platform)
			root := ask(sim.Post{})
			for b.Loop() {
				ask(sim.Post{In: &root, Text: strings.Repeat("Some more detail. ", 50)})
			}
		})
	}
}
