package slack

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"bobbin/internal/chat"
)

const (
	lookupTimeout = time.Second // for all the lookups of one call, since an answer waits on them
	lookupsAtOnce = 8
	// mentionsPerEvent keeps one message from spending all that is spare of the limit on lookups.
	mentionsPerEvent = 10

	userID = `[UW][A-Z0-9]{2,}`
)

// mentioned matches a person as readable leaves them.
var mentioned = regexp.MustCompile(`@` + userID + `\b`)

var errNoRoom = errors.New("the rest of the limit on lookups is kept for askers")

// profile is zero for someone whom Slack does not know, or will not show.
type profile struct {
	name, zone       string
	team, enterprise string
	full             bool // a full member of that team
}

// Resolve implements chat.Platform.
func (a *Adapter) Resolve(ctx context.Context, e chat.Event) chat.Event {
	events, asker := []chat.Event{e}, ""
	if e.Addressed {
		asker = e.Author.ID
	}
	a.resolve(ctx, events, asker)
	events[0].Files = a.describeStubs(ctx, e.Files)
	return events[0]
}

// resolve names the people in events. If it cannot name all, the latest authors come first.
func (a *Adapter) resolve(ctx context.Context, events []chat.Event, asker string) {
	var authors, others []string
	for _, e := range slices.Backward(events) {
		if e.Author.ID != "" && (!e.Author.Bot || e.Author.Name == "") {
			authors = append(authors, e.Author.ID)
		}
		for _, mention := range mentioned.FindAllString(e.Text, mentionsPerEvent) {
			others = append(others, mention[1:])
		}
	}
	a.lookUp(ctx, append(authors, others...), asker)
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
func (a *Adapter) lookUp(ctx context.Context, ids []string, asker string) {
	seen := map[string]bool{}
	ids = slices.DeleteFunc(ids, func(id string) bool {
		_, held := a.profiles.Get(id)
		skip := held || seen[id]
		seen[id] = true
		return skip
	})
	if len(ids) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	var lookups errgroup.Group
	lookups.SetLimit(lookupsAtOnce)
	for _, id := range ids {
		lookups.Go(func() error {
			_, err := a.profile(ctx, id, id == asker)
			return err
		})
	}
	if err := lookups.Wait(); err != nil {
		a.log.Debug("could not look up a name", "error", err)
	}
}

// profile asks Slack at most once for a person, and unless it is urgent only while calls are spare.
func (a *Adapter) profile(ctx context.Context, id string, urgent bool) (profile, error) {
	return a.profiles.Load(ctx, id, func() (p profile, err error) {
		if urgent {
			a.spareLookups.Add()
		} else if ctx.Err() != nil || a.spareLookups.Take() > 0 {
			return p, cmp.Or(ctx.Err(), errNoRoom)
		}
		err = a.call(ctx, "users.info", "", func(ctx context.Context) error {
			user, err := a.api.GetUserInfoContext(ctx, id)
			if err != nil {
				return err
			}
			p = profile{
				name: cmp.Or(user.Profile.DisplayName, user.Profile.RealName, user.RealName, user.Name), zone: user.TZ,
				team: user.TeamID, enterprise: user.Enterprise.EnterpriseID,
				full: !user.IsRestricted && !user.IsUltraRestricted && !user.IsStranger && !user.Deleted,
			}
			return confirmed(user.ID, nil)
		})
		if code := codeOf(err); code == "user_not_found" || code == "user_not_visible" {
			return profile{}, nil
		}
		return p, err
	})
}
