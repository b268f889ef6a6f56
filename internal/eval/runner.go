package eval

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"bobbin/agent"
	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/journal"
	"bobbin/internal/markdown"
	"bobbin/memory"
	"bobbin/tools"
)

const platformName = "eval"

// Runner is a platform whose one person asks each case's questions, one case at a time.
type Runner struct {
	chat.Local
	cases  []Case
	ready  func(context.Context) error
	report report

	store                   memory.Store
	profiles                map[string]config.Profile
	real, standIns, hollows *tools.Registry

	current atomic.Pointer[Case]
	answer  atomic.Pointer[string] // that of the earlier turn being asked, or ""
	asked   atomic.Value           // the chat.MessageID that awaits its reply
	replied chan chat.Message      // the end of that reply
}

// Attach makes cases the only work of the agent that is then built from p, whose store must be one
// to throw away. The agent's Run waits for ready, reports on out, and fails unless every case passes.
func Attach(p *agent.Parts, cases []Case, ready func(context.Context) error, out io.Writer) (err error) {
	r := &Runner{cases: cases, ready: ready, report: report{out: out, total: len(cases)}, store: p.Store, profiles: p.Config.Profiles, real: p.Tools, replied: make(chan chat.Message, 1)}
	if r.standIns, err = tools.NewRegistry(p.Config.Tools, p.Redact, p.Log); err != nil {
		return err
	}
	if r.hollows, err = tools.NewRegistry(p.Config.Tools, p.Redact, p.Log); err != nil {
		return err
	}
	models := map[string]agent.Model{}
	for profile, model := range p.Models {
		models[profile] = prompted{model, &r.answer}
	}
	r.answer.Store(new(string))
	p.Platforms, p.Tools, p.Models = []chat.Platform{r}, r.standIns, models
	return nil
}

// Traits implements chat.Platform.
func (*Runner) Traits() chat.Traits {
	return chat.Traits{Name: platformName, Watch: func(chat.Thread, chat.Outlook) {}, Dialect: markdown.Dialect{Raw: true}, LiteralLimit: math.MaxInt32}
}

// Listen runs the cases.
func (r *Runner) Listen(ctx context.Context, in chat.Inbox, _ chat.State) error {
	if err := r.ready(ctx); err != nil {
		return err
	}
	for i := range r.cases {
		c := &r.cases[i]
		r.report.begin(c.Name)
		// Each case has a workspace of its own, so that none finds the facts that another left.
		thread := chat.Thread{Platform: platformName, Workspace: strconv.Itoa(i), Channel: cmp.Or(c.Channel, platformName), ID: "thread"}
		result, err := r.run(ctx, in, c, thread)
		if err != nil {
			return r.report.abort(err)
		}
		r.report.add(result)
	}
	return r.report.sum()
}

func (r *Runner) run(ctx context.Context, in chat.Inbox, c *Case, thread chat.Thread) (result, error) {
	recorded := &replay{results: c.Results, given: map[int]bool{}}
	r.standIns.Mirror(r.real, recorded.standIn)
	r.hollows.Mirror(r.real, hollow)
	r.current.Store(c)
	if _, found := c.Profile(r.profiles); !found {
		return result{faults: []string{fmt.Sprintf("no profile has the channel %q; correct it, or leave it out for the default profile", c.Channel)}}, nil
	}
	if tool := c.unknownTool(recorded.tools); tool != "" {
		return result{faults: []string{fmt.Sprintf("there is no tool called %q; this config has %s", tool, strings.Join(recorded.tools, ", "))}}, nil
	}
	var total result
	for i, turn := range slices.Concat(c.Earlier, []Exchange{{Question: c.Question}}) {
		r.answer.Store(&turn.Answer)
		id := chat.MessageID(thread.Workspace + "." + strconv.Itoa(i))
		began := time.Now()
		notice, err := r.ask(ctx, in, thread, id, turn.Question)
		if err == nil {
			err = r.read(ctx, thread, id, &total)
		}
		if err != nil {
			return total, err
		}
		if total.took += time.Since(began); total.answer == "" {
			total.ending = cmp.Or(total.ending, notice)
			break
		}
	}
	total.faults = c.faults(total.transcript, func(call memory.Call) bool {
		return !r.hollows.Run(ctx, call.Name, tools.Call{Arguments: []byte(call.Arguments), Asker: tools.Operator()}).Failed
	})
	return total, nil
}

// unknownTool returns a tool that the case names in vain. Misspelt in not_calls, it would always pass.
func (c Case) unknownTool(known []string) string {
	named := slices.Concat(c.Calls, c.NotCalls)
	for _, r := range c.Results {
		named = append(named, r.Tool)
	}
	if i := slices.IndexFunc(named, func(tool string) bool { return !slices.Contains(known, tool) }); i >= 0 {
		return named[i]
	}
	return ""
}

// ask returns the text of the reply to a question. If ctx ends first, it stops the turn.
func (r *Runner) ask(ctx context.Context, in chat.Inbox, thread chat.Thread, id chat.MessageID, question string) (string, error) {
	e := chat.Event{
		Kind: chat.Said, Thread: thread, ID: id, Time: time.Now(), Text: question, Addressed: true,
		Author: chat.Person{ID: "operator", Name: "Operator", Operator: true},
	}
	r.asked.Store(id)
	if err := chat.Submit(in, e); err != nil {
		return "", err
	}
	select {
	case m := <-r.replied:
		return m.Text, nil
	case <-ctx.Done():
		e.ID, e.Text = "stop", string(chat.Stop)
		_ = chat.Submit(in, e) // at worst the turn runs for a few more seconds
		return "", context.Cause(ctx)
	}
}

// read puts a turn that has ended in a result, and adds its usage.
func (r *Runner) read(ctx context.Context, thread chat.Thread, id chat.MessageID, into *result) error {
	entries, err := r.store.Entries(ctx, thread, memory.View{})
	if err != nil {
		return err
	}
	into.transcript = transcriptOf(entries, id)
	note, _, err := journal.Trace(ctx, r.store, platformName, id)
	if note.Record == "" {
		return err
	}
	turn, _, err := journal.Read[journal.Turn](ctx, r.store, note.Record)
	into.usage.Add(turn.Usage)
	return err
}

// Post implements chat.Platform.
func (r *Runner) Post(_ context.Context, _ chat.Thread, m chat.Message) (chat.MessageID, error) {
	if !m.More && r.asked.CompareAndSwap(m.Question.ID, chat.MessageID("none")) { // a reminder may be posted too
		r.replied <- m
	}
	return chat.MessageID(m.Key), nil
}

// History returns the running case's context.
func (r *Runner) History(_ context.Context, t chat.Thread, _ chat.MessageID, _ int) (events []chat.Event, _ error) {
	for i, text := range r.current.Load().Context {
		events = append(events, chat.Event{
			Kind: chat.Said, Thread: t, ID: chat.MessageID(t.Workspace + ".context" + strconv.Itoa(i)), Time: time.Now(), Text: text,
			Author: chat.Person{ID: "someone", Name: "Someone"},
		})
	}
	return events, nil
}
