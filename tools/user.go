package tools

import (
	"slices"
	"strings"

	"bobbin/internal/chat"
)

// User is the person for whom tools are offered and run.
type User struct {
	chat.Member
	Only  []string // a profile's tools, as patterns for Match; nil: all
	Docs  []string // a profile's documents; nil: all
	Admin bool
	// Window is the model's, in tokens, which the tools on offer must not fill. 0 is no bound.
	Window int

	Scheduled bool   // the turn is a scheduled job's
	Help      string // the name of the place's profile, if it is a help channel
	Moderator bool   // of that help channel
}

// Operator returns whoever runs the bot, who may use every tool.
func Operator() User { return User{Member: chat.Member{Person: chat.Operator()}} }

func (u User) mayUse(e *entry) bool {
	return e.Allow.Has(u.Member) && (u.Only == nil || Match(u.Only, e.Name)) && u.mayRead(e, "")
}

func (u User) mayRead(e *entry, source string) bool { return e.May == nil || e.May(u, source) }

// Match tells whether name fits one of the patterns, in which * stands for any text.
func Match(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return fits(pattern, name) })
}

func fits(pattern, name string) bool {
	part, pattern, wild := strings.Cut(pattern, "*")
	if !wild {
		return name == part
	}
	name, ok := strings.CutPrefix(name, part)
	for ok {
		if part, pattern, wild = strings.Cut(pattern, "*"); !wild {
			return strings.HasSuffix(name, part)
		}
		_, name, ok = strings.Cut(name, part)
	}
	return false
}
