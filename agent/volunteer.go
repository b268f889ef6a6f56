package agent

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/journal"
)

// postsKept is how many of a help channel's latest posts are remembered.
const postsKept = 100

// helpPost is a top-level message in a help channel. A channel's are one value in the store, since the
// parts of one question may reach different nodes.
type helpPost struct {
	ID     chat.MessageID `json:"id"`
	Author string         `json:"author"`
	At     time.Time      `json:"at"`
	PartOf chat.MessageID `json:"part_of"` // the post whose thread has the whole question: itself, or an earlier one
}

func postsKey(t chat.Thread) string { return "posts/" + t.Place() }

// volunteer makes a question of a new post in a help channel. People often write one in several
// messages, so those that follow within moments join the first one's thread.
func (in *inbox) volunteer(ctx context.Context, e chat.Event) (chat.Event, error) {
	switch {
	case !slices.ContainsFunc(in.profiles, func(p *profile) bool { return p.Help }):
		return e, nil
	case e.Kind == chat.Deleted || e.Kind == chat.Said && !e.Addressed && e.ID != e.Thread.ID:
		return in.followPart(ctx, e)
	case e.Kind != chat.Said || e.Addressed || e.Aside || e.Author.Bot ||
		e.Text == "" && e.Title == "" && len(e.Files) == 0 || !in.profileAt(e.Thread, e.Category).Help:
		return e, nil
	}
	e.Addressed, e.Unasked = true, true
	err := in.changePosts(ctx, e.Thread, func(posts []helpPost) []helpPost {
		if i := slices.IndexFunc(posts, func(p helpPost) bool { return p.ID == e.ID }); i >= 0 { // it has come again
			e.Thread.ID = posts[i].PartOf
			return posts
		}
		e.Thread.ID = e.ID
		for _, p := range posts {
			if p.Author == e.Author.ID && p.PartOf == p.ID && e.Title == "" && time.Since(p.At) < restOfQuestion && time.Since(e.Time) < restOfQuestion {
				e.Thread.ID = p.ID
			}
		}
		return append(posts[max(0, len(posts)+1-postsKept):], helpPost{e.ID, e.Author.ID, e.Time, e.Thread.ID})
	})
	return e, err
}

// followPart sends a deletion of a later part, or a reply under one, to the whole question's thread.
func (in *inbox) followPart(ctx context.Context, e chat.Event) (chat.Event, error) {
	posts, _, err := journal.Read[[]helpPost](ctx, in.Store, postsKey(e.Thread))
	i := slices.IndexFunc(posts, func(p helpPost) bool { return p.ID == e.Thread.ID })
	switch {
	case i < 0:
	case posts[i].PartOf != e.Thread.ID:
		e.Thread.ID, e.Aside = posts[i].PartOf, true // a reply there is context, and no follow-up
	case e.ID == e.Thread.ID: // the first part is deleted, so a question that replaces it is a new one
		err = in.changePosts(ctx, e.Thread, func(posts []helpPost) []helpPost {
			return slices.DeleteFunc(posts, func(p helpPost) bool { return p.ID == e.ID })
		})
	}
	return e, err
}

func (in *inbox) changePosts(ctx context.Context, t chat.Thread, change func([]helpPost) []helpPost) error {
	return in.Store.Update(ctx, postsKey(t), func(old string) (string, error) {
		var posts []helpPost
		if old != "" {
			if err := json.Unmarshal([]byte(old), &posts); err != nil {
				return "", err
			}
		}
		data, err := json.Marshal(change(posts))
		return string(data), err
	})
}
