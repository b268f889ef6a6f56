package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf16"

	"bobbin/memory"
	"bobbin/tools"
)

// What the model is told of a call that has no result of its own.
const (
	incomplete  = "Not run: the call was cut off by the output limit. Try again with shorter arguments."
	tooMany     = "Not run: at most %d calls run in one step."
	repeated    = "Not run again: the same call was made above, and its result is there."
	cancelled   = "Cancelled: the turn ended first."
	unknownFate = "Outcome unknown: the call was interrupted, and may or may not have taken effect. Do not repeat it; tell the asker to check."
)

// toolWaits is how many seconds an approved call waits for its tool to appear.
const toolWaits = 60

// vet settles the calls of a new step that must not run. A step that only repeats earlier calls
// shows that the model is going in circles, and closes the turn.
func (s *session) vet(turn *memory.Turn, step *memory.Entry) {
	recent := turn.Steps
	for i, earlier := range turn.Steps {
		if slices.ContainsFunc(earlier.Calls, wrote) { // after which a read may well give something new
			recent = turn.Steps[i+1:]
		}
	}
	turn.Closing = !slices.ContainsFunc(step.Calls, func(call memory.Call) bool { return !madeIn(recent, call) })
	for i := range step.Calls {
		switch call, most := &step.Calls[i], s.Config.Agent.MaxCallsPerStep; {
		case turn.Closing:
			refuse(call, repeated)
		case call.Cut:
			refuse(call, incomplete)
		case i >= most:
			refuse(call, fmt.Sprintf(tooMany, most))
		}
	}
}

// wrote tells whether a call is a write that has been started.
func wrote(call memory.Call) bool {
	return call.Approval.ID != "" && (call.Status == memory.Started || call.Status == memory.Done || call.Status == memory.Failed)
}

func hasWritten(turn *memory.Turn) bool {
	return slices.ContainsFunc(stepsOf(turn), func(step memory.Entry) bool { return slices.ContainsFunc(step.Calls, wrote) })
}

// stepsOf returns a turn's steps, with the one under way.
func stepsOf(turn *memory.Turn) []memory.Entry {
	if turn.Step == nil {
		return turn.Steps
	}
	return append(slices.Clip(turn.Steps), *turn.Step)
}

func madeIn(steps []memory.Entry, call memory.Call) bool {
	arguments := canonical(call.Arguments)
	return slices.ContainsFunc(steps, func(step memory.Entry) bool {
		return slices.ContainsFunc(step.Calls, func(earlier memory.Call) bool {
			return earlier.Status != memory.Skipped && earlier.Name == call.Name && canonical(earlier.Arguments) == arguments
		})
	})
}

// canonical returns JSON in one spelling, which hides nothing from a reader: no key is given twice,
// and characters that do not show are escaped. It leaves alone what is not JSON.
func canonical(arguments string) string {
	var value any
	decoder := json.NewDecoder(strings.NewReader(arguments))
	if decoder.UseNumber(); !json.Valid([]byte(arguments)) || decoder.Decode(&value) != nil {
		return arguments
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // it was JSON a moment ago

	var visible strings.Builder
	for _, r := range strings.TrimSpace(text.String()) {
		if r == '\n' || unicode.IsPrint(r) && !unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
			visible.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&visible, `\u%04x`, unit)
		}
	}
	return visible.String()
}

func refuse(call *memory.Call, why string) { call.Status, call.Result = memory.Skipped, why }

// running is the calls of a step while they run.
type running struct {
	count    int
	outcomes chan outcome
	stop     func() // cancels them, and waits for them
}

type outcome struct {
	index   int
	offered bool // else the result only says that there is no such tool
	result  tools.Result
	took    time.Duration
}

// startCalls runs those of the step's calls that may run now.
func (s *session) startCalls(ctx context.Context, turn *memory.Turn) (running, error) {
	asker, err := s.asker(ctx, turn)
	if err != nil {
		return running{}, err
	}
	if s.awaitsTool(turn) {
		return running{}, errInterrupted
	}
	if err := s.askApprovals(ctx, turn, asker); err != nil {
		return running{}, err
	}
	if err := s.markWrites(ctx, turn.Step); err != nil {
		return running{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	r := running{outcomes: make(chan outcome, len(turn.Step.Calls)), stop: func() { cancel(); wg.Wait() }}
	thread := s.conversation(turn, asker)
	for i, call := range turn.Step.Calls {
		if call.Status == memory.Pending || call.Status == memory.Started {
			request := s.toolCall(call, asker)
			request.Turn, request.Conversation, request.Approved = turn.ID, thread, call.Status == memory.Started
			r.count++
			offered := s.Tools.MaySee(asker.User, call.Name, nil)
			wg.Go(func() {
				began, result := time.Now(), s.Tools.Run(ctx, call.Name, request)
				r.outcomes <- outcome{i, offered, result, time.Since(began)}
			})
		}
	}
	return r, nil
}

// awaitsTool puts a turn off, for a while, if the tool of an approved call is missing: its server
// may be starting, and the approval would be wasted.
func (s *session) awaitsTool(turn *memory.Turn) bool {
	if turn.Failures >= toolWaits || !slices.ContainsFunc(turn.Step.Calls, func(call memory.Call) bool {
		return call.Status == memory.Approved && !s.Tools.Has(call.Name)
	}) {
		return false
	}
	turn.Failures++
	turn.Wake = time.Now().Add(time.Second)
	return true
}

func (s *session) toolCall(call memory.Call, asker rights) tools.Call {
	return tools.Call{Arguments: json.RawMessage(call.Arguments), Asker: asker.User, Thread: s.lease.Thread}
}

// markWrites stores the approved writes as started, before they are.
func (s *session) markWrites(ctx context.Context, step *memory.Entry) error {
	if !step.Has(memory.Approved) {
		return nil
	}
	before := slices.Clone(step.Calls)
	for i, call := range step.Calls {
		if call.Status == memory.Approved {
			step.Calls[i].Status = memory.Started
		}
	}
	if err := s.commit(ctx); err != nil || !s.hasOrders() {
		return err
	}
	copy(step.Calls, before) // a stop may have come in time
	return errInterrupted
}

// settle notes a call's result. While others still run it is stored at once, so that a crash
// neither repeats it nor leaves it in doubt.
func (s *session) settle(ctx context.Context, turn *memory.Turn, o outcome) error {
	call := &turn.Step.Calls[o.index]
	call.Status, call.Result, call.Sources, call.Took = memory.Done, o.result.Text, o.result.Sources, o.took
	cite(turn.Step, o.result.Cites...)
	s.pay(turn, o.result.Usage)
	note(turn, o.result.Credit)
	if o.result.Failed {
		call.Status = memory.Failed
	}
	if o.result.Failed && !o.offered {
		call.Status = memory.Skipped
	}
	noteCoverage(turn, *call)
	if !turn.Step.Has(memory.Pending, memory.Awaiting, memory.Approved, memory.Started) {
		return nil
	}
	return s.commit(ctx)
}

// abandonWrites settles the writes that were started and never heard from.
func abandonWrites(step *memory.Entry) {
	for i, call := range step.Calls {
		if call.Status == memory.Started {
			step.Calls[i].Status, step.Calls[i].Result = memory.Failed, unknownFate
		}
	}
}

// closeStep moves the turn's step into the transcript, whole: a call without a result is given one.
func (s *session) closeStep(turn *memory.Turn) {
	step := turn.Step
	abandonWrites(step)
	s.withdrawRequests(turn, cancelled)
	outline := memory.Entry{Kind: step.Kind, Time: step.Time, Text: step.Text, Cites: step.Cites}
	for i := range step.Calls {
		if !step.Calls[i].Settled() {
			refuse(&step.Calls[i], cancelled)
		}
		call := step.Calls[i]
		call.Result = ""
		outline.Calls = append(outline.Calls, call)
	}
	s.record(*step)
	turn.Step, turn.Steps = nil, append(turn.Steps, outline)
}
