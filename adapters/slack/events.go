package slack

import (
	"cmp"
	"strings"

	"bobbin/internal/chat"
	"bobbin/internal/lenient"
)

// receive submits what an envelope says, and acknowledges it once that is stored or of no interest.
func (l *listener) receive(request *envelope, ack func()) {
	var e chat.Event
	var ok bool
	switch request.Type {
	case "hello":
		l.greet(request.Connections)
	case "events_api":
		var payload struct{ Event messageEvent }
		if lenient.Decode(request.Payload, &payload) == nil {
			e, ok = payload.Event.read(l.me)
			l.learnFiles(&payload.Event.message)
		}
	case "interactive":
		var payload interaction
		if lenient.Decode(request.Payload, &payload) == nil {
			e, ok = payload.read(l.me)
		}
	}
	if !ok || request.Retries > 0 && e.Time.Before(l.tracker.Oldest()) {
		ack()
		return
	}
	e.Author = l.recognise(e.Author)
	l.tracker.Submit(e, ack)
}

// messageEvent is a "message" or an "app_mention" event, or a reaction to a message.
type messageEvent struct {
	message
	reaction
	Type        string   `json:"type"`
	Channel     string   `json:"channel"`
	ChannelType string   `json:"channel_type"`
	DeletedTS   string   `json:"deleted_ts"`
	Changed     *message `json:"message"`
	Previous    *message `json:"previous_message"`
}

func (m *messageEvent) read(self identity) (chat.Event, bool) {
	if removed := m.Type == "reaction_removed"; removed || m.Type == "reaction_added" {
		return m.rating(self, m.User, removed)
	}
	mention := m.Type == "app_mention"
	if m.Type != "message" && !mention || m.Channel == "" || m.Edited != nil || self.wrote(&m.message) {
		return chat.Event{}, false
	}
	in := self.channel(m.Channel, m.ChannelType)
	switch {
	case m.Subtype == "message_deleted":
		return m.deletion(self, in, m.DeletedTS)
	case m.Subtype == "message_changed" && m.Changed != nil && m.Changed.Subtype == tombstone:
		return m.deletion(self, in, m.Changed.TS)
	}
	e, ok := m.said(self, in)
	e.Addressed = e.Addressed || mention
	return e, ok
}

func (m *messageEvent) deletion(self identity, in channel, ts string) (chat.Event, bool) {
	previous := cmp.Or(m.Previous, &message{})
	e := chat.Event{Kind: chat.Deleted, Thread: in.thread(ts, previous.ThreadTS), ID: chat.MessageID(ts), Time: timeOf(cmp.Or(m.TS, ts))}
	return e, ts != "" && (!self.wrote(previous) || previous.Metadata.Label.Kind != chat.Progress)
}

// reaction is what "reaction_added" and "reaction_removed" have beyond a message's fields.
type reaction struct {
	Emoji    string                       `json:"reaction"`
	Item     struct{ Channel, TS string } `json:"item"`
	ItemUser string                       `json:"item_user"`
	EventTS  string                       `json:"event_ts"`
}

// rating returns the event for a thumb on one of the bot's messages.
func (r *reaction) rating(self identity, person string, removed bool) (chat.Event, bool) {
	e := chat.Event{
		Kind: chat.Rated, Thread: chat.Thread{Platform: platform, Workspace: self.team}, ID: chat.MessageID(r.Item.TS),
		Author: chat.Person{ID: person}, Time: timeOf(r.EventTS), Retracted: removed,
	}
	switch emoji, _, _ := strings.Cut(r.Emoji, "::"); emoji { // a skin tone may follow
	case "+1", "thumbsup":
		e.Score = 1
	case "-1", "thumbsdown":
		e.Score = -1
	}
	return e, e.Score != 0 && e.ID != "" && r.ItemUser == self.user && person != self.user
}

// interaction is a press of a button, among other things.
type interaction struct {
	Type          string
	Team, Channel struct{ ID string }
	User          struct {
		ID   string
		Team string `json:"team_id"`
	}
	Message   message
	Container struct {
		Channel   string `json:"channel_id"`
		MessageTS string `json:"message_ts"`
		ThreadTS  string `json:"thread_ts"`
	}
	Actions []struct {
		ID    string `json:"action_id"`
		Value string
		TS    string `json:"action_ts"`
	}
}

func (i *interaction) read(self identity) (chat.Event, bool) {
	if i.Type != "block_actions" || len(i.Actions) == 0 {
		return chat.Event{}, false
	}
	action, in := i.Actions[0], self.channel(cmp.Or(i.Container.Channel, i.Channel.ID), "")
	thread := in.thread(i.Container.MessageTS, cmp.Or(i.Container.ThreadTS, i.Message.ThreadTS))
	if string(thread.ID) == i.Container.MessageTS {
		thread.ID = "" // the bot posts at the top level only where the channel itself is the conversation
	}
	return chat.Event{
		Kind:   chat.Pressed,
		Thread: thread,
		ID:     chat.MessageID(i.User.ID + "-" + action.TS), // not a timestamp, so never taken for a message
		Author: chat.Person{ID: i.User.ID, Elsewhere: self.isForeign(cmp.Or(i.User.Team, i.Team.ID))},
		Time:   timeOf(action.TS),
		Button: chat.Button{Action: action.ID, Value: action.Value},
	}, true
}
