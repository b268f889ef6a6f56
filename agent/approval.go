package agent

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"bobbin/internal/access"
	"bobbin/internal/chat"
	"bobbin/internal/journal"
	"bobbin/internal/phrase"
	"bobbin/memory"
	"bobbin/tools"
)

const (
	requestsPerMinute = 20 // for one person
	approvalTime      = 24 * time.Hour
)

// What the model is told of a write that did not run.
const (
	superseded = "Not run: the asker wrote again before it was decided."
	tooOften   = "Not run: the asker has requested too many approvals in the last minute."
	undecided  = "Not run: nobody decided within a day."
	unasked    = "Not run: it needs approval, and the approvers cannot be reached from here."
)

// Denied is what the model is told of a write that was denied.
const Denied = "Not run: it was denied. Do not ask for it again."

// askApprovals posts a request for each write of the step that has none yet.
func (s *session) askApprovals(ctx context.Context, turn *memory.Turn, asker rights) error {
	announced := false
	for i := range turn.Step.Calls {
		call := &turn.Step.Calls[i]
		approvers, needed := s.Tools.Approvers(call.Name, s.toolCall(*call, asker))
		if call.Status != memory.Pending || !needed {
			continue
		}
		approvers = approvers.For(asker.ID)
		where, own := s.lease.Thread, approvers.Has(asker.Member)
		if channel := s.platform.Traits().Approvals; !own && channel != "" {
			where = chat.Thread{Platform: where.Platform, Workspace: where.Workspace, Channel: channel}
		}
		why, err := s.obstacle(ctx, turn, i, asker, !own && where.Direct)
		if err != nil {
			return err
		} else if why != "" {
			refuse(call, why)
			continue
		}
		call.Status, call.Arguments = memory.Awaiting, canonical(call.Arguments) // what is shown is what will run
		call.Approval = memory.Approval{ID: rand.Text()[:12], Until: time.Now().Add(approvalTime), Where: where}
		for _, entry := range approvers {
			call.Approval.Approvers = append(call.Approval.Approvers, string(entry))
		}
		s.postRequest(turn, *call, !own && !announced)
		announced = announced || !own
	}
	return nil
}

// obstacle returns why one of the step's writes must not even be asked for, if there is a reason.
func (s *session) obstacle(ctx context.Context, turn *memory.Turn, index int, asker rights, unseen bool) (string, error) {
	call := turn.Step.Calls[index]
	switch {
	case s.lastNews(turn) > 0:
		return superseded, nil
	case madeIn(turn.Steps, call) || madeIn([]memory.Entry{{Calls: turn.Step.Calls[:index]}}, call):
		return repeated, nil
	case unseen:
		s.log.Warn("a write in a direct message needs approvers who cannot see it; set approvals_channel", "tool", call.Name)
		return unasked, nil
	}
	if why := s.Tools.Objection(ctx, call.Name, s.toolCall(call, asker)); why != "" {
		return why, nil
	}
	if refusal, err := s.spend(ctx, s.perMinute("requests", turn.Asker, time.Now(), requestsPerMinute)); refusal != nil || err != nil {
		return tooOften, err
	}
	return "", nil
}

// postRequest asks for a call's approval. With announce it pings the approvers, and tells the asker
// if the request has gone elsewhere.
func (s *session) postRequest(turn *memory.Turn, call memory.Call, announce bool) {
	messages, a := s.requestFor(turn, call), call.Approval
	if announce {
		messages[len(messages)-1].Ping = approversOf(call).Strings()
	}
	if q := turn.Questions[0]; announce && a.Where != s.lease.Thread {
		s.say(chat.MessageID("sent"+a.ID), q, phrase.RequestSent.For(q.Topic, "`"+call.Name+"`"))
	}
	s.post(memory.Post{Where: a.Where}, messages)
}

// requestFor returns the messages that ask for a call's approval. The last has the buttons.
func (s *session) requestFor(turn *memory.Turn, call memory.Call) []chat.Message {
	t, q := s.lease.Thread, turn.Questions[0]
	// The buttons name this thread, since they may be pressed in another.
	value := strings.Join([]string{t.Workspace, t.Channel, string(t.ID), call.Approval.ID}, "/")
	who := nameOf(turn.Asker)
	m := chat.Message{
		Key: call.Approval.ID, Kind: chat.Notice, Question: q,
		Buttons: []chat.Button{{Label: "Approve", Action: chat.ApproveAction, Value: value}, {Label: "Deny", Action: chat.DenyAction, Value: value}},
	}
	if call.Approval.Where != t { // where a name, which anyone can take, is all that approvers have to go by
		m.Question, who = chat.Question{}, who+" ("+turn.Asker.ID+")"
	}
	m.Text = phrase.Request.For(q.Topic, call.Name, who)
	return s.speaker.Exhibit(m, call.Name+".json", call.Arguments)
}

// routeDecision addresses a press to the thread that waits for it, and leaves the approval's ID as its value.
func routeDecision(e chat.Event) chat.Event {
	if parts := strings.Split(e.Button.Value, "/"); len(parts) == 4 {
		e.Thread = chat.Thread{Platform: e.Thread.Platform, Workspace: parts[0], Channel: parts[1], ID: chat.MessageID(parts[2])}
		e.Button.Value = parts[3]
	}
	return e
}

// awaiting yields every call in the thread that waits for a decision.
func (s *session) awaiting() iter.Seq2[*memory.Turn, *memory.Call] {
	return func(yield func(*memory.Turn, *memory.Call) bool) {
		for _, turn := range s.state.Turns() {
			if turn.Step == nil {
				continue
			}
			for i := range turn.Step.Calls {
				if call := &turn.Step.Calls[i]; call.Status == memory.Awaiting && !yield(turn, call) {
					return
				}
			}
		}
	}
}

// trackRequests notes where a request has been posted, and gives up on those that could not be.
func (s *session) trackRequests(key string, posted chat.MessageID) {
	for _, call := range s.awaiting() {
		if key == call.Approval.ID {
			call.Approval.Message = posted
		}
		if call.Approval.Message == "" && !slices.ContainsFunc(s.state.Outbox.Posts, asksFor(call)) {
			refuse(call, unasked)
		}
	}
}

func asksFor(call *memory.Call) func(memory.Post) bool {
	return func(p memory.Post) bool { return strings.HasPrefix(p.Key, call.Approval.ID) }
}

// decide applies a press of Approve or Deny, if it is an approver's and the call still waits.
func (s *session) decide(ctx context.Context, in memory.Input, by rights) {
	e := in.Event
	for turn, call := range s.awaiting() {
		if call.Approval.ID != e.Button.Value || e.Time.After(call.Approval.Until) {
			continue
		}
		if slices.ContainsFunc(s.inputs, func(w memory.Input) bool { return w.Seq < in.Seq && s.joins(w, turn) }) {
			s.supersede(turn)
			break
		}
		if !s.mayDecide(turn, *call, by) {
			s.log.Info("ignored a decision by someone who is no approver", "tool", call.Name, "person", by.ID)
			break
		}
		if call.Approval.Message == "" { // pressed before its post was confirmed
			s.held = time.Now().Add(lookupRetry)
			return
		}
		s.recordDecision(turn, call, s.platform.Resolve(ctx, e))
	}
	s.take(is(in))
}

func approversOf(call memory.Call) (list access.List) {
	for _, entry := range call.Approval.Approvers {
		list = append(list, access.Entry(entry))
	}
	return list
}

// mayDecide tells whether someone was an approver when a request was made, and still is if the tool is there to say.
func (s *session) mayDecide(turn *memory.Turn, call memory.Call, by rights) bool {
	anyTool := rights{User: tools.Operator()}
	now, known := s.Tools.Approvers(call.Name, s.toolCall(call, anyTool))
	return by.member && approversOf(call).Has(by.Member) && (!known || now.For(turn.Asker.ID).Has(by.Member))
}

// supersede ends the wait of a turn whose asker has asked something else. If it has nothing approved
// to finish, it ends, and the new question has a turn of its own.
func (s *session) supersede(turn *memory.Turn) {
	if s.withdrawRequests(turn, superseded); !turn.Step.Has(memory.Pending, memory.Approved, memory.Started) && !hasWritten(turn) {
		s.end(turn, journal.Withdrawn, "")
	}
}

// decision is the record of who decided what. It holds nobody's words, and so outlives erasure.
type decision struct {
	Time      time.Time     `json:"time"`
	Thread    chat.Thread   `json:"thread"`
	Tool      string        `json:"tool"`
	Arguments string        `json:"arguments_sha256"`
	Asker     string        `json:"asker"`
	By        string        `json:"by"`
	Decision  memory.Status `json:"decision"`
}

func (s *session) recordDecision(turn *memory.Turn, call *memory.Call, press chat.Event) {
	outcome := phrase.WasApproved
	call.Status, call.Approval.By, call.Approval.At = memory.Approved, press.Author, press.Time
	if press.Button.Action != chat.ApproveAction {
		outcome, call.Status, call.Result = phrase.WasDenied, memory.Denied, Denied
	}
	setValue(s, memory.LogKey("approval", press.Time, call.Approval.ID), decision{
		Time: press.Time, Thread: s.lease.Thread, Tool: call.Name, Arguments: fmt.Sprintf("%x", sha256.Sum256([]byte(call.Arguments))),
		Asker: turn.Asker.ID, By: press.Author.ID, Decision: call.Status,
	})
	s.log.Info("a write was decided", "tool", call.Name, "decision", call.Status, "by", press.Author.ID, "asker", turn.Asker.ID)
	s.conclude(turn, call, outcome.For(turn.Questions[0].Topic, nameOf(press.Author)))
}

// withdrawRequests ends a turn's requests that are still open.
func (s *session) withdrawRequests(turn *memory.Turn, why string) {
	for owner, call := range s.awaiting() {
		if owner == turn {
			refuse(call, why)
			s.conclude(turn, call, phrase.Lapsed.For(turn.Questions[0].Topic))
		}
	}
}

// conclude has a request show its outcome in place of its buttons.
func (s *session) conclude(turn *memory.Turn, call *memory.Call, outcome string) {
	s.state.Outbox.Withdraw(asksFor(call))
	if a := call.Approval; a.Message != "" {
		messages := s.requestFor(turn, *call)
		s.cards = append(s.cards, s.speaker.Thinking(s.log, s.lease.Thread, memory.Card{
			Where: a.Where, Turn: chat.MessageID(a.ID), ID: a.Message,
			Ended: true, Summary: messages[len(messages)-1].Text + "\n" + outcome,
		}))
	}
}

// park sets aside a turn that can only wait for decisions. It then holds no worker and blocks nobody.
func (s *session) park(turn *memory.Turn) {
	s.card(turn).Shelve()
	s.setAside(turn)
	s.state.Parked = append(s.state.Parked, turn)
}

func (s *session) mayUnpark(turn *memory.Turn) bool {
	return turn.Step.Has(memory.Pending, memory.Approved) || !time.Now().Before(deadline(turn)) || s.lastNews(turn) > 0
}

// deadline returns when the first of a turn's open requests lapses, which is zero if it has none.
func deadline(turn *memory.Turn) time.Time {
	for _, call := range turn.Step.Calls {
		if call.Status == memory.Awaiting {
			return call.Approval.Until
		}
	}
	return time.Time{}
}

func (s *session) unpark(turn *memory.Turn) {
	s.setAside(turn)
	s.state.Turn = turn
	switch step := turn.Step; {
	case step.Has(memory.Pending, memory.Approved) || !step.Has(memory.Awaiting):
	case s.lastNews(turn) > 0:
		s.supersede(turn)
	default:
		s.withdrawRequests(turn, undecided)
		s.end(turn, journal.Withdrawn, phrase.Undecided.For(turn.Questions[0].Topic))
	}
}
