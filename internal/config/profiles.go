package config

import (
	"cmp"
	"slices"
	"strings"

	"bobbin/internal/access"
)

// profiles completes each profile from the rest of c, which has been settled.
func (l *loader) profiles(k key, c *Config) {
	owners := map[string]key{}
	each(l, k, c.Profiles, func(k key, p *Profile) {
		if l.places(k.at("channels"), p.Channels); len(p.Channels) == 0 {
			l.fail(k.at("channels"), `missing; say where the profile applies, with the ids of channels or categories, or "direct"`)
		}
		for i, place := range p.Channels {
			if owner, taken := owners[place]; taken && !slices.Equal(owner, k) {
				l.fail(k.at("channels").item(i), "this place is also in [%s]; keep it in one profile", owner)
				return
			}
			owners[place] = k
		}

		p.Prompt = cmp.Or(p.Prompt, c.Agent.Prompt)
		p.Thinking = cmp.Or(p.Thinking, c.Agent.Thinking)
		l.thinking(k.at("thinking"), &p.Thinking)
		l.offered(k.at("tools"), p.Tools, c.Tools)
		l.searched(k.at("docs"), p.Docs, c.Docs)
		l.help(k, p)
		if !l.ownModels(k.at("model"), &p.Model, c.Model.Model) {
			p.Model = c.Model
		}
	})
}

// help checks what makes a profile's places help channels.
func (l *loader) help(k key, p *Profile) {
	l.somePeople(k.at("moderators"), p.Moderators, "would ping every member, and let each add to what the bot knows")
	switch direct := slices.Index(p.Channels, access.Direct); {
	case !p.Help:
	case direct >= 0:
		l.fail(k.at("channels").item(direct), "direct messages cannot be a help channel, since no moderator can read them; give them another profile")
	case len(p.Moderators) == 0:
		l.fail(k.at("moderators"), `missing; say whom a help channel calls, with a list such as ["group:support", "user:ID"]`)
	}
}

func (l *loader) thinking(k key, t *Thinking) { oneOf(l, k, t, ShowAll, ShowCalls, ShowNone) }

// offered checks a profile's tools, as far as it can before MCP servers have named theirs.
func (l *loader) offered(k key, names []string, t Tools) {
	l.patterns(k, names)
	for i, name := range names {
		if _, isHTTP := t.HTTP[name]; len(t.MCP) == 0 && !isHTTP && !slices.Contains(builtIn, name) && !strings.Contains(name, "*") {
			l.fail(k.item(i), "there is no such tool; name a built-in one, such as calc, or one under [tools.http]")
			return
		}
	}
}

// searched checks a profile's documents.
func (l *loader) searched(k key, names []string, docs map[string]Docs) {
	for i, name := range names {
		if _, ok := docs[name]; !ok {
			l.fail(k.item(i), "there are no such documents; give the NAME of a [docs.NAME] table")
			return
		}
	}
}
