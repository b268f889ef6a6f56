package docs

import (
	"context"
	"slices"
	"sync"

	"bobbin/internal/llm"
	"bobbin/internal/search"
	"bobbin/memory"
)

// answerIndex searches promoted answers. It reads the store at each search, since another process may write there.
type answerIndex struct {
	*search.Mirror[Answer]
	values  memory.Values
	reading sync.Mutex // keeps the mirror from going back to an older record
}

func (x *answerIndex) find(ctx context.Context, profile, query string, limit int) ([]Answer, llm.Usage, error) {
	view, err := x.refresh(ctx)
	if err != nil {
		return nil, llm.Usage{}, err
	}
	found, usage, err := view.Search(ctx, query, limit, profile)
	// The index may have a later answer from the same thread, which has changed its profile.
	return slices.DeleteFunc(found, func(a Answer) bool { return a.Profile != profile }), usage, err
}

func (x *answerIndex) refresh(ctx context.Context) (search.View[Answer], error) {
	x.reading.Lock()
	defer x.reading.Unlock()
	stored, err := x.values.Get(ctx, promotedKey)
	if err != nil {
		return search.View[Answer]{}, err
	}
	return x.Follow(ctx, stored)
}

func (a Answer) passage() search.Passage {
	return search.Passage{ID: a.Key(), Scope: a.Profile, Title: a.Title, Text: a.Text}
}
