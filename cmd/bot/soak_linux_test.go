package main

import (
	"flag"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"bobbin/internal/sim"
	"bobbin/internal/sim/modelsim"
)

var soakTime = flag.Duration("soak", 0, "how long TestSoak runs")

const (
	soakGap      = 200 * time.Millisecond // between two errands
	soakPatience = time.Minute            // for an answer, and for any second one to show
	soakPeople   = 300
	soakPeriods  = 10
)

// An errand is one kind of question. The model tells what to do by its first word.
type errand struct {
	word  string
	files []sim.File
	after string // the reply must hold this, if it is not the answer
}

// asked is a question on a platform that has not been audited yet.
type asked struct {
	errand
	side     *bot
	person   int
	question sim.Message
	followed bool // its asker has stopped or deleted it
}

// soak keeps a daemon under mixed load.
type soak struct {
	*daemon
	errands []errand
	written *output
	calls   sync.WaitGroup // to the API
	failed  sync.Map       // the questions on which the model has failed once

	open            []*asked
	long            map[*bot]sim.Message // the latest long thread on each platform
	audited, writes int
}

// TestSoak fails unless each question gets one reply, and the bot's use of resources levels off.
func TestSoak(t *testing.T) {
	if *soakTime == 0 {
		t.Skip("it runs with a length, such as -soak 20m -timeout 0")
	}
	s := newSoak(t)
	s.start()
	var floors []map[string]float64
	began, n := time.Now(), 0
	for period := range soakPeriods {
		floor := map[string]float64{}
		for end := began.Add(*soakTime * time.Duration(period+1) / soakPeriods); time.Now().Before(end); n++ {
			if s.step(n); n%5 == 0 || len(floor) == 0 {
				s.sample(floor)
			}
			time.Sleep(soakGap)
		}
		floors = append(floors, floor)
		t.Logf("%6s, %d errands, %.1f s of processor: at least %.1f MiB resident, %.1f MiB of heap, %.0f goroutines, %.0f files",
			time.Since(began).Round(time.Second), n, s.processorTime().Seconds(), floor["resident"], floor["heap"], floor["goroutines"], floor["files"])
	}
	for s.calls.Wait(); len(s.open) > 0; time.Sleep(soakGap) {
		s.attend()
	}
	if got := strings.Count(s.written.String(), "\n"); got != s.writes {
		t.Errorf("%d writes ran, of %d that were approved", got, s.writes)
	}
	t.Logf("%d questions on the platforms were audited", s.audited)
	if expectLevel(t, floors); t.Failed() {
		sim.Must(t, syscall.Kill(s.pid, syscall.SIGQUIT)) // its log then shows its goroutines
		s.stop()
	}
}

func newSoak(t *testing.T) *soak {
	s := &soak{daemon: newDaemon(t, buildBot(t)), long: map[*bot]sim.Message{}}
	s.written = s.addWrite("deploy", "asker")
	s.addTool("slow", func(http.ResponseWriter, *http.Request) { time.Sleep(1500 * time.Millisecond) })
	s.tables["model"] += "context_tokens = 8000\n"
	s.model.Script(summarisingOr(s.reply))
	s.errands = []errand{
		{word: "plain"}, {word: "long"}, {word: "tools"}, {word: "approve"}, {word: "stop", after: "Stopped."}, {word: "long"},
		{word: "delete"}, {word: "flaky"}, {word: "broken", after: "The model rejected"}, {word: "remember"}, {word: "wordy"},
		{word: "files", files: []sim.File{picture(t), {Name: "build.log", Data: []byte(strings.Repeat("a line of the log\n", 1000))}}},
		{word: "pdf", files: []sim.File{{Name: "plan.pdf", Data: sim.Book(2)}}},
	}
	return s
}

func summarisingOr(script func(modelsim.Request) modelsim.Reply) func(modelsim.Request) modelsim.Reply {
	return func(r modelsim.Request) modelsim.Reply {
		if isSummary(r) {
			return modelsim.Reply{Text: "NOTES"}
		}
		return script(r)
	}
}

// reply is the model's script. An answer ends with "Re: " and its question's name.
func (s *soak) reply(r modelsim.Request) modelsim.Reply {
	text := r.LastUserText()
	name := questionName.FindString(text)
	word, _, _ := strings.Cut(text[strings.Index(text, name)+len(name)+1:]+" ", " ")
	reply := modelsim.Reply{Text: "Re: " + name + "."}
	switch first := len(r.Results()) == 0; {
	case word == "stop":
		reply.Hang = true
	case word == "broken":
		reply = modelsim.Failure(http.StatusUnauthorized, "invalid_api_key", "Wrong key")
	case word == "wordy":
		reply.Text = strings.Repeat("Some **words**, and `code`.\n\n", 200) + reply.Text
	case word == "flaky":
		if _, again := s.failed.LoadAndDelete(name); !again {
			s.failed.Store(name, true)
			reply.Cut = true
		}
	case word == "tools" && first:
		reply = modelsim.Reply{Text: "Let me check.", Calls: []modelsim.Call{call("calc", `{"expression":"6*7"}`), call("slow", `{}`)}}
	case word == "approve" && first:
		reply = modelsim.Reply{Calls: []modelsim.Call{call("deploy", `{"text":"v1"}`)}}
	case word == "remember" && first:
		reply = modelsim.Reply{Calls: []modelsim.Call{call("remember", fmt.Sprintf(`{"fact":"The release is number %d."}`, r.Number%20))}}
	}
	return reply
}

// step starts the nth errand, on each of the three interfaces in turn, and does what else is due.
func (s *soak) step(n int) {
	e, name := s.errands[n%len(s.errands)], fmt.Sprintf("q%d-0", n)
	text := name + " " + e.word + " " + strings.Repeat("Some more detail. ", 20)
	if side := n % 3; side < len(s.sides) {
		s.post(s.sides[side], n, e, text)
	} else {
		s.callAPI(name, e, text)
	}
	if s.attend(); n%10 == 0 {
		pages := []string{"/chat", "/threads", "/threads/open", "/threads?show=failed", "/usage", "/tools", "/facts", "/help"}
		s.page(pages[n/10%len(pages)])
	}
	if n%250 == 249 {
		side := s.sides[n/250%len(s.sides)]
		side.Drop()
		side.Forget(time.Now().Add(-2 * soakPatience))
		s.model.Forget()
	}
}

func (s *soak) post(side *bot, n int, e errand, text string) {
	p := sim.Post{Person: n % soakPeople, Channel: n % sim.Channels, Mention: true, Text: text, Files: e.files}
	root, begun := s.long[side]
	if e.word == "long" && begun && time.Since(root.Created) < 4*time.Minute {
		p.In = &root
	}
	q := side.Say(p)
	if e.word == "long" && p.In == nil {
		s.long[side] = q
	}
	if e.word == "approve" {
		s.writes++
	}
	side.Say(sim.Post{Person: p.Person, Channel: p.Channel, Text: "Talk that is not for the bot."})
	s.open = append(s.open, &asked{errand: e, side: side, person: p.Person, question: q})
}

func (s *soak) callAPI(name string, e errand, text string) {
	thread, ctx := name, s.t.Context()
	switch e.word {
	case "long":
		thread = "long"
	case "approve":
		s.writes++
	case "stop":
		s.calls.Go(func() {
			time.Sleep(2 * time.Second)
			_, _ = s.request(ctx, thread, "stop", "") // the question's own reply shows whether it worked
		})
	}
	s.calls.Go(func() {
		r, err := s.request(ctx, thread, "messages", fmt.Sprintf(`{"text":%q}`, text))
		if r.Kind == "approval" {
			r, err = s.request(ctx, thread, "press", fmt.Sprintf(`{"action":"approve","value":%q}`, r.Buttons[0].Value))
		}
		if want := e.reply(text); err != nil || !strings.Contains(r.Text, want) {
			s.t.Errorf("the API met %s (%s) with %d %.200q, %v", name, e.word, r.Status, r.Text+r.Error, err)
		}
	})
}

func (e errand) reply(question string) string {
	if e.after != "" {
		return e.after
	}
	return "Re: " + questionName.FindString(question) + "."
}

// attend plays the askers of the open questions, and audits those that have had their time.
func (s *soak) attend() {
	s.open = slices.DeleteFunc(s.open, func(a *asked) bool {
		if time.Since(a.question.Created) < soakPatience {
			a.followUp()
			return false
		}
		if got := slices.DeleteFunc(a.side.replies(a.question), func(m sim.Message) bool {
			return len(m.Buttons) > 0 || !strings.Contains(m.Text, a.reply(a.question.Text))
		}); len(got) != 1 {
			s.t.Errorf("%.30q, message %s on %s, has %d replies", a.question.Text, a.question.ID, a.side.Name(), len(got))
		}
		s.audited++
		return true
	})
}

func (a *asked) followUp() {
	if a.followed || !a.side.Connected() || !slices.Contains([]string{"approve", "stop", "delete"}, a.word) {
		return
	}
	for _, m := range a.side.replies(a.question) {
		switch {
		case a.word == "approve" && strings.Contains(m.Text, "Re: "):
			a.followed = true
		case a.word == "approve" && len(m.Buttons) == 2: // again and again, since a dropped socket loses a press
			a.side.Press(a.person, m, "Approve")
		case a.word == "delete" && len(m.Buttons) == 0:
			a.side.Delete(a.question)
			a.followed = true
			return
		}
	}
	if a.word == "stop" && time.Since(a.question.Created) > 3*time.Second {
		a.side.askIn(a.question, a.person, "stop")
		a.followed = true
	}
}

// sample lowers a period's floor to what the bot uses now. Garbage and bursts come and go, but a leak lifts the floor.
func (s *soak) sample(floor map[string]float64) {
	gauges := s.gauges()
	for name, now := range map[string]float64{
		"resident": anonymous(s.pid), "heap": gauges["go_memstats_heap_alloc_bytes"] / mebibyte,
		"goroutines": gauges["go_goroutines"], "files": gauges["process_open_fds"],
	} {
		if least, sampled := floor[name]; !sampled || now < least {
			floor[name] = now
		}
	}
}

// expectLevel compares the last two periods with the highest of the first half.
func expectLevel(t *testing.T, floors []map[string]float64) {
	for _, name := range slices.Sorted(maps.Keys(floors[0])) {
		var early float64
		for _, floor := range floors[:len(floors)/2] {
			early = max(early, floor[name])
		}
		if late := min(floors[len(floors)-1][name], floors[len(floors)-2][name]); late > early*1.1+2 {
			t.Errorf("%s rose from %.1f to %.1f", name, early, late)
		}
	}
}
