package bolt

import (
	"cmp"
	"slices"
)

// line is the fair queue for workers. It is served in rounds, with one of each person's threads
// in a round. A newcomer joins the next round, ahead of those who have several waiting.
type line struct {
	waiting []*slot // in the order of their tickets
	round   int     // the round being served
	issued  int
	people  map[string]customer
}

type ticket struct {
	person string
	round  int
	rank   int // within the round: 0 for the only ticket that its person has had out, else 1
	serial int
}

type customer struct {
	tickets, lastRound int
	latest             *slot
}

// join puts a thread in line for a person, in its old place if it has one.
// With no person, the thread gives up its place.
func (l *line) join(s *slot, person string) {
	if s.ticket != nil && s.ticket.person != person {
		l.void(s)
	}
	if person == "" {
		return
	}
	if s.ticket == nil {
		l.issue(s, person)
	}
	l.insert(s)
}

func (l *line) issue(s *slot, person string) {
	c := l.people[person]
	if other := c.latest; other != nil && other.ticket != nil && other.ticket.person == person && other.ticket.rank == 0 {
		waiting := l.stepAside(other)
		if other.ticket.rank = 1; waiting {
			l.insert(other)
		}
	}
	l.issued++
	s.ticket = &ticket{person, max(l.round, c.lastRound) + 1, min(c.tickets, 1), l.issued}
	l.people[person] = customer{c.tickets + 1, s.ticket.round, s}
}

func (l *line) insert(s *slot) {
	at, _ := l.find(s)
	l.waiting = slices.Insert(l.waiting, at, s)
}

func (l *line) first() *slot {
	if len(l.waiting) == 0 {
		return nil
	}
	return l.waiting[0]
}

// stepAside takes a thread out of the line, but leaves it its ticket. It tells whether it was there.
func (l *line) stepAside(s *slot) bool {
	if s.ticket == nil {
		return false
	}
	at, found := l.find(s)
	if found {
		l.waiting = slices.Delete(l.waiting, at, at+1)
	}
	return found
}

// serve uses up the ticket of a thread that has stepped aside.
func (l *line) serve(s *slot) {
	l.round = max(l.round, s.ticket.round)
	l.void(s)
}

func (l *line) void(s *slot) {
	person := s.ticket.person
	c := l.people[person]
	if c.tickets--; c.tickets == 0 {
		delete(l.people, person)
	} else {
		l.people[person] = c
	}
	s.ticket = nil
}

func (l *line) find(s *slot) (int, bool) {
	return slices.BinarySearchFunc(l.waiting, s.ticket, func(other *slot, t *ticket) int {
		o := other.ticket
		return cmp.Or(cmp.Compare(o.round, t.round), cmp.Compare(o.rank, t.rank), cmp.Compare(o.serial, t.serial))
	})
}
