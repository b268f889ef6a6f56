package discord

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/bwmarrin/discordgo"

	"bobbin/internal/catchup"
	"bobbin/internal/chat"
	"bobbin/internal/pace"
)

const (
	// threadLookBack is how long before a gap a conversation must have been active to be read
	// although Discord lists no activity in it. A bot cannot list its direct messages at all, so
	// they are read for directLookBack.
	threadLookBack = 24 * time.Hour
	directLookBack = 30 * 24 * time.Hour
	// soonestArchive is the least time after its last message in which a thread archives itself.
	soonestArchive = time.Hour
)

// backlog reads the messages that the gateway did not deliver. It is a catchup.Source.
type backlog struct {
	*Adapter
	tracker *catchup.Tracker
	calls   pace.Window
}

func newBacklog(a *Adapter, tracker *catchup.Tracker) *backlog {
	return &backlog{
		Adapter: a, tracker: tracker, calls: pace.Window{Rate: a.timing.catchUp, Among: tracker.Nodes},
	}
}

// sweep is one reading of what was written since a time.
type sweep struct {
	*backlog
	since   chat.MessageID
	visited map[string]bool // channels that need no more reading
	err     error           // the first failure; one bad channel does not keep the rest unread
}

// Scatters implements catchup.Source. Every session is sent every event.
func (*backlog) Scatters() bool { return false }

// Thread implements catchup.Source.
func (b *backlog) Thread(ctx context.Context, t chat.Thread, since time.Time) (events []chat.Event, _ error) {
	s := &sweep{backlog: b, since: lastIDAt(since)}
	if compareIDs(t.ID, s.since) > 0 {
		s.try(ctx, func() (err error) {
			events, err = s.starter(ctx, t)
			return err
		})
	}
	s.read(ctx, ownChannel(t), func(page []chat.Event) error {
		events = append(events, slices.DeleteFunc(page, func(e chat.Event) bool { return e.ID == t.ID })...)
		return nil
	})
	return slices.DeleteFunc(events, isOwn), s.err
}

func isOwn(e chat.Event) bool { return e.Author.Self }

// Sweep implements catchup.Source. Channels come before threads, so that a thread's first message
// precedes the others; after that, the likeliest places for a question come first.
func (b *backlog) Sweep(ctx context.Context, since time.Time) error {
	s := &sweep{backlog: b, since: lastIDAt(since), visited: map[string]bool{}}
	known := s.known(ctx, since.Add(-threadLookBack)) // first: the lists show whether a missed question has a thread
	var channels, active []channel
	for _, id := range b.servers.reachable() {
		channels = append(channels, s.channels(ctx, id)...)
		threads, _ := s.threads(ctx, id, discordgo.EndpointGuildActiveThreads(id), "")
		active = append(active, threads...)
	}
	s.visit(ctx, s.stirred(where(channels, func(c channel) bool { return c.isText() || c.isVoice() })))

	listed := map[string]bool{}
	for _, c := range active {
		listed[c.ID] = true
	}
	isArchived := func(c channel) bool { return c.isThread() && !listed[c.ID] }
	active = s.stirred(active)
	s.visit(ctx, where(known, func(c channel) bool { return !isArchived(c) }))
	s.visit(ctx, active)
	s.visit(ctx, where(s.known(ctx, since.Add(-directLookBack)), func(c channel) bool { return c.GuildID == "" }))

	archived := map[string][]channel{} // by parent
	for _, c := range where(known, isArchived) {
		archived[c.ParentID] = append(archived[c.ParentID], c)
	}
	for _, c := range where(channels, func(c channel) bool { return c.isText() || c.isForum() }) {
		s.visitArchived(ctx, c, archived[c.ID])
	}
	s.visit(ctx, known) // those that no list shows, such as private ones
	return s.err
}

func where(channels []channel, match func(channel) bool) []channel {
	return slices.DeleteFunc(slices.Clone(channels), func(c channel) bool { return !match(c) })
}

func (s *sweep) channels(ctx context.Context, guildID string) (channels []channel) {
	list := discordgo.EndpointGuildChannels(guildID)
	s.try(ctx, func() (err error) {
		channels, err = get[[]channel](ctx, s.api, list)
		return err
	})
	s.dir.learn(guildID, channels)
	return channels
}

// visitArchived goes through a channel's archived threads, the latest first: those that were archived
// in a gap long enough for that, and others while a page costs less than reading each known one.
func (s *sweep) visitArchived(ctx context.Context, parent channel, known []channel) {
	since, query := timeOf(s.since), "?limit=100"
	for pages, inGap := 1, time.Since(since) >= soonestArchive; inGap || pages < len(known); pages++ {
		threads, next := s.threads(ctx, parent.GuildID, discordgo.EndpointChannelPublicArchivedThreads(parent.ID), query)
		if s.visit(ctx, s.stirred(threads)); next.IsZero() {
			return
		}
		known = where(known, func(c channel) bool { return !s.visited[c.ID] })
		inGap, query = next.After(since), "?limit=100&before="+url.QueryEscape(next.Format(time.RFC3339Nano))
	}
}

// threads returns a page of a list of threads and, if there are more, when its last one was archived.
func (s *sweep) threads(ctx context.Context, guildID, list, query string) (threads []channel, next time.Time) {
	type page struct {
		More    bool `json:"has_more"`
		Threads []struct {
			channel
			Metadata struct {
				Archived time.Time `json:"archive_timestamp"`
			} `json:"thread_metadata"`
		} `json:"threads"`
	}
	var p page
	s.try(ctx, func() (err error) {
		p, err = get[page](ctx, s.api, list+query)
		return err
	})
	for _, t := range p.Threads {
		if threads = append(threads, t.channel); p.More {
			next = t.Metadata.Archived
		}
	}
	s.dir.learn(guildID, threads)
	return threads, next
}

// known returns the channels of the bot's conversations since a time.
func (s *sweep) known(ctx context.Context, since time.Time) (channels []channel) {
	threads, err := s.tracker.Threads(ctx, since)
	s.err = cmp.Or(s.err, err)
	for _, t := range threads {
		if s.servers.admits(t.Workspace) {
			channels = append(channels, ownChannel(t))
		}
	}
	return channels
}

// stirred returns the channels that have a new message, the latest first, and ticks off the rest.
func (s *sweep) stirred(channels []channel) (stirred []channel) {
	for _, c := range channels {
		if compareIDs(c.LastMessageID, s.since) > 0 {
			stirred = append(stirred, c)
		} else {
			s.visited[c.ID] = true
		}
	}
	slices.SortFunc(stirred, func(a, b channel) int { return compareIDs(b.LastMessageID, a.LastMessageID) })
	return stirred
}

// visit stores the new messages of each channel that has not had its turn.
func (s *sweep) visit(ctx context.Context, channels []channel) {
	for _, c := range channels {
		if !s.visited[c.ID] {
			s.visited[c.ID] = true
			s.read(ctx, c, func(page []chat.Event) error { return s.tracker.Store(ctx, slices.DeleteFunc(page, isOwn)) })
		}
	}
}

// read hands a channel's new messages to take, a page at a time and oldest first.
func (s *sweep) read(ctx context.Context, c channel, take func([]chat.Event) error) {
	for after := s.since; ; {
		var page []message
		var events []chat.Event
		var more bool
		if !s.try(ctx, func() (err error) {
			if page, more, err = s.api.page(ctx, c.ID, "after", after); err == nil {
				events, err = s.transcript(ctx, c, page)
			}
			return err
		}) {
			return
		}
		err := take(events)
		if s.err = cmp.Or(s.err, err); err != nil || !more {
			return
		}
		after = page[len(page)-1].ID
	}
}

// try makes a call at catch-up's pace, waits as Discord says, and tells whether it
// succeeded. A place that is gone or closed to the bot is no failure.
func (s *sweep) try(ctx context.Context, call func() error) bool {
	for ctx.Err() == nil && s.calls.Wait(ctx) == nil {
		err := call()
		switch {
		case err == nil:
			return true
		case failed(err, chat.Gone):
			return false
		case chat.Classify(err).RetryAfter == 0:
			s.err = cmp.Or(s.err, err)
			return false
		}
		_ = pace.Sleep(ctx, chat.Classify(err).RetryAfter)
	}
	s.err = cmp.Or(s.err, context.Cause(ctx))
	return false
}
