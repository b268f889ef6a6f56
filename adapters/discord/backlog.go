package discord

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/bwmarrin/discordgo"

	"bobbin/internal/cache"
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
	// closedRest is how long a channel that refused the bot is left alone, unless it is heard from.
	closedRest = time.Hour
)

// backlog reads the messages that the gateway did not deliver.
type backlog struct {
	*Adapter
	in      chat.Inbox
	tracker *catchup.Tracker
	calls   pace.Window
	closed  *cache.Cache[string, struct{}] // the ids of channels, and the URLs of lists
}

func newBacklog(a *Adapter, in chat.Inbox, tracker *catchup.Tracker) *backlog {
	return &backlog{
		Adapter: a, in: in, tracker: tracker, calls: pace.Window{Rate: a.timing.catchUp, Among: tracker.Nodes},
		closed: cache.New[string, struct{}](maxChannels, closedRest),
	}
}

// sweep is one reading of everything since a time.
type sweep struct {
	*backlog
	since   chat.MessageID
	visited map[string]bool // channels that need no more reading
	err     error           // the first failure; one bad channel does not keep the rest unread
}

// read is a catchup.Read. Channels come before threads, so that a thread's first message precedes
// the others; after that, the likeliest places for a question come first.
func (b *backlog) read(ctx context.Context, since time.Time) error {
	s := &sweep{backlog: b, since: lastIDAt(since), visited: map[string]bool{}}
	var channels, threads []channel
	for _, id := range b.servers.reachable() {
		channels = append(channels, s.channels(ctx, id)...)
		threads = append(threads, s.threads(ctx, id, discordgo.EndpointGuildActiveThreads(id))...)
	}
	s.visit(ctx, s.stirred(slices.DeleteFunc(slices.Clone(channels), func(c channel) bool { return !c.isText() && !c.isVoice() })))
	threads = s.stirred(threads)
	s.visit(ctx, s.known(ctx, since.Add(-threadLookBack)))
	s.visit(ctx, threads)
	s.visit(ctx, slices.DeleteFunc(s.known(ctx, since.Add(-directLookBack)), func(c channel) bool { return c.GuildID != "" }))
	if time.Since(since) >= soonestArchive {
		for _, c := range channels {
			if c.isText() || c.isForum() {
				s.visit(ctx, s.stirred(s.archived(ctx, c)))
			}
		}
	}
	return s.err
}

func (s *sweep) channels(ctx context.Context, guildID string) (channels []channel) {
	url := discordgo.EndpointGuildChannels(guildID)
	s.try(ctx, url, func() (err error) {
		channels, err = get[[]channel](ctx, s.api, url)
		return err
	})
	s.dir.learn(guildID, channels)
	return channels
}

func (s *sweep) archived(ctx context.Context, parent channel) []channel {
	return s.threads(ctx, parent.GuildID, discordgo.EndpointChannelPublicArchivedThreads(parent.ID)+"?limit=100")
}

func (s *sweep) threads(ctx context.Context, guildID, url string) []channel {
	var list struct {
		Threads []channel `json:"threads"`
	}
	s.try(ctx, url, func() error { return s.api.call(ctx, http.MethodGet, url, nil, &list) })
	s.dir.learn(guildID, list.Threads)
	return list.Threads
}

// known returns the channels of the bot's conversations since a time.
func (s *sweep) known(ctx context.Context, since time.Time) (channels []channel) {
	threads, err := s.in.Threads(ctx, since)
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

// visit submits the new messages of each channel that has not had its turn.
func (s *sweep) visit(ctx context.Context, channels []channel) {
	for _, c := range channels {
		if !s.visited[c.ID] {
			s.visited[c.ID] = true
			s.submit(ctx, c)
		}
	}
}

func (s *sweep) submit(ctx context.Context, c channel) {
	for after := s.since; ; {
		var page []message
		var events []chat.Event
		var more bool
		if !s.try(ctx, c.ID, func() (err error) {
			if page, more, err = s.api.page(ctx, c.ID, "after", after); err == nil {
				events, err = s.transcript(ctx, c, page)
			}
			return err
		}) {
			return
		}
		err := s.tracker.Store(ctx, slices.DeleteFunc(events, func(e chat.Event) bool { return e.Author.Self }))
		if s.err = cmp.Or(s.err, err); err != nil || !more {
			return
		}
		after = page[len(page)-1].ID
	}
}

// try makes a call about a place at catch-up's pace, waits as Discord says, and tells whether it
// succeeded. A place that is gone or closed to the bot is no failure.
func (s *sweep) try(ctx context.Context, place string, call func() error) bool {
	if _, closed := s.closed.Get(place); closed {
		return false
	}
	for ctx.Err() == nil && s.calls.Wait(ctx) == nil {
		err := call()
		switch {
		case err == nil:
			return true
		case hasCode(err, missingAccess, missingPermissions):
			s.closed.Put(place, struct{}{})
			return false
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
