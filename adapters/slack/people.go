package slack

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"bobbin/internal/chat"
)

const (
	lookupTimeout = time.Second // for all the lookups of one call, since an answer waits on them
	lookupsAtOnce = 8
	// mentionsPerEvent keeps one message from spending the workspace's limit on lookups.
	mentionsPerEvent = 10
)

// mentioned matches a person as readable leaves them.
var mentioned = regexp.MustCompile(`@[UW][A-Z0-9]{2,}\b`)

type profile struct{ name, zone string }

// Resolve implements chat.Platform.
func (a *Adapter) Resolve(ctx context.Context, e chat.Event) chat.Event {
	events := []chat.Event{e}
	a.resolve(ctx, events)
	return events[0]
}

func (a *Adapter) resolve(ctx context.Context, events []chat.Event) {
	var ids []string
	for _, e := range events {
		if e.Author.ID != "" && (!e.Author.Bot || e.Author.Name == "") {
			ids = append(ids, e.Author.ID)
		}
		for _, mention := range mentioned.FindAllString(e.Text, mentionsPerEvent) {
			ids = append(ids, mention[1:])
		}
	}
	a.lookUp(ctx, ids)
	for i := range events {
		e := &events[i]
		author, _ := a.profiles.Get(e.Author.ID)
		e.Author.Name, e.Author.Zone = cmp.Or(author.name, e.Author.Name), cmp.Or(author.zone, e.Author.Zone)
		e.Text = mentioned.ReplaceAllStringFunc(e.Text, func(mention string) string {
			person, _ := a.profiles.Get(mention[1:])
			return "@" + cmp.Or(person.name, mention[1:])
		})
	}
}

// lookUp brings into the cache as many of the profiles as it can at once.
func (a *Adapter) lookUp(ctx context.Context, ids []string) {
	ids = slices.DeleteFunc(ids, func(id string) bool {
		_, held := a.profiles.Get(id)
		return held
	})
	if len(ids) == 0 {
		return
	}
	slices.Sort(ids)
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	var lookups errgroup.Group
	lookups.SetLimit(lookupsAtOnce)
	for _, id := range slices.Compact(ids) {
		lookups.Go(func() error {
			_, err := a.profiles.Load(ctx, id, func() (profile, error) { return a.profile(ctx, id) })
			return err
		})
	}
	if err := lookups.Wait(); err != nil {
		a.log.Debug("could not look up a name", "error", err)
	}
}

// profile returns an empty profile, which is worth remembering, where asking again would not help.
func (a *Adapter) profile(ctx context.Context, id string) (p profile, err error) {
	err = a.call(ctx, "users.info", "", func(ctx context.Context) error {
		user, err := a.api.GetUserInfoContext(ctx, id)
		switch {
		case err == nil:
			p = profile{name: cmp.Or(user.Profile.DisplayName, user.Profile.RealName, user.RealName, user.Name), zone: user.TZ}
		case !slices.Contains([]string{"user_not_found", "user_not_visible", "missing_scope"}, codeOf(err)):
			return err
		}
		return nil
	})
	return p, err
}
