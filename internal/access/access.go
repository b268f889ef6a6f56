// Package access decides who is on a list of people, such as a tool's allow or the admins.
package access

import (
	"slices"

	"bobbin/internal/chat"
)

// Everyone is the entry that matches any person.
const Everyone Entry = "everyone"

// Entry is Everyone, or "user:" and a person's id.
type Entry string

// List is a set of people. The empty list holds nobody but the operator.
type List []Entry

// Has tells whether p is on the list.
func (l List) Has(p chat.Person) bool {
	return p.Operator || slices.Contains(l, Everyone) || slices.Contains(l, user(p.ID))
}
