package console

import (
	"cmp"
	"context"
	"sync"
	"time"

	"bobbin/adapters/web"
	"bobbin/internal/cache"
	"bobbin/internal/chat"
)

// namePatience is how long a page waits, in all, for channels' names. Those that come later are
// there for the next view.
const namePatience = 40 * time.Millisecond

// channelNames looks names up apart from the requests that want them, so that no page waits for a service.
type channelNames struct {
	known  *cache.Cache[string, string] // by place
	wanted chan lookup
}

type lookup struct {
	platform chat.Service
	thread   chat.Thread
	done     chan struct{}
}

func newChannelNames() *channelNames {
	return &channelNames{cache.New[string, string](5000, 24*time.Hour), make(chan lookup, 100)}
}

func (n *channelNames) run(ctx context.Context) {
	var lookups sync.WaitGroup
	defer lookups.Wait()
	for {
		select {
		case l := <-n.wanted:
			lookups.Go(func() {
				defer close(l.done)
				if name := l.platform.ChannelName(ctx, l.thread); name != "" {
					n.known.Put(l.thread.Place(), name)
				}
			})
		case <-ctx.Done():
			return
		}
	}
}

// get returns a channel's name, or "" if it is not known by the deadline.
func (n *channelNames) get(platform chat.Service, t chat.Thread, deadline time.Time) string {
	if name, ok := n.known.Get(t.Place()); ok {
		return name
	}
	l := lookup{platform, t, make(chan struct{})}
	select {
	case n.wanted <- l:
	default:
		return ""
	}
	select {
	case <-l.done:
	case <-time.After(time.Until(deadline)):
	}
	name, _ := n.known.Get(t.Place())
	return name
}

// A label names a channel or a person.
type label struct{ Name, Platform, ID string }

// places returns what names the channels on one page.
func (c *Console) places() func(chat.Thread) label {
	deadline, labels := time.Now().Add(namePatience), map[string]label{}
	return func(t chat.Thread) label {
		l, ok := labels[t.Place()]
		if !ok {
			l = c.place(t, deadline)
			labels[t.Place()] = l
		}
		return l
	}
}

func (c *Console) place(t chat.Thread, deadline time.Time) label {
	l := label{Name: t.Channel, Platform: t.Platform, ID: t.Channel}
	switch platform, remote := c.platform(t.Platform); {
	case t.Platform == web.Name:
		l.Name, l.ID = cmp.Or(map[string]string{web.ConsoleChannel: "Console", web.APIChannel: "API"}[t.Channel], "Console and API"), ""
	case t.Direct, t.Channel == "": // as journal.Channel sums them
		l.Name = "Direct messages"
	case remote:
		if name := c.channels.get(platform, t, deadline); name != "" {
			l.Name = "#" + name
		}
	}
	return l
}

func nameOf(p chat.Person) string { return cmp.Or(p.Name, p.ID) }
