// Package access decides who is on a list of people, such as a tool's allow or the admins, and
// which threads are in a list of places.
package access

import (
	"slices"
	"strings"

	"bobbin/internal/chat"
)

// Entry is Everyone, Asker, "user:" and a person's id, or "group:" and the id or the lower-case
// name of a Slack user group or a Discord role.
type Entry string

const (
	// Everyone matches any person.
	Everyone Entry = "everyone"
	// Asker stands, among approvers, for the person whose turn it is. See List.For.
	Asker Entry = "asker"
)

// List is a set of people.
type List []Entry

// Has tells whether m is on the list. The operator is on every list that grants something.
func (l List) Has(m chat.Member) bool { return m.Operator || l.Names(m) }

// Names tells whether an entry matches m.
func (l List) Names(m chat.Member) bool {
	return slices.ContainsFunc(l, func(e Entry) bool {
		if group, ok := strings.CutPrefix(string(e), "group:"); ok {
			return slices.ContainsFunc(m.Groups, func(own string) bool { return strings.EqualFold(own, group) })
		}
		return e == Everyone || e == user(m.ID)
	})
}

// For returns the list with a person in the place of Asker.
func (l List) For(asker string) List {
	l = slices.Clone(l)
	for i, e := range l {
		if e == Asker {
			l[i] = user(asker)
		}
	}
	return l
}

// Direct is the place that stands for all direct messages.
const Direct = "direct"

// Places is a set of ids of channels and categories, and perhaps Direct.
type Places []string

// Fit tells how closely the places name a thread: 2 by its channel, 1 by its category or as a
// direct message, and 0 not at all.
func (p Places) Fit(t chat.Thread, category string) int {
	switch {
	case slices.Contains(p, t.Channel):
		return 2
	case t.Direct && slices.Contains(p, Direct), category != "" && slices.Contains(p, category):
		return 1
	}
	return 0
}

// Strings returns the entries that name someone in particular, as chat.Message.Ping takes them.
func (l List) Strings() (names []string) {
	for _, e := range l {
		if e != Everyone {
			names = append(names, string(e))
		}
	}
	return names
}
