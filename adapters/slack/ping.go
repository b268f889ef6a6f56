package slack

import (
	"context"
	"regexp"
	"slices"
	"strings"

	slackgo "github.com/slack-go/slack"
)

var wholeUserID = regexp.MustCompile(`^` + userID + `$`)

// ping is a mention that notifies. Only our own code makes one, and never from a message's text.
type ping struct {
	id    string
	group bool
}

// pings reads a chat.Message's Ping. It fails only for a rate limit: other trouble may last, and
// must not keep the message from being seen.
func (a *Adapter) pings(ctx context.Context, names []string) ([]ping, error) {
	var pings []ping
	for _, name := range names {
		var p ping
		switch kind, id, _ := strings.Cut(name, ":"); {
		case kind == "user" && wholeUserID.MatchString(id):
			p.id = id
		case kind == "group":
			var err error
			if p, err = a.groupPing(ctx, id); retryAfter(err) > 0 {
				return nil, err
			} else if err != nil {
				a.log.Warn("could not look up a Slack group to notify", "group", id, "error", err)
			}
		}
		if p.id != "" && !slices.Contains(pings, p) {
			pings = append(pings, p)
		}
	}
	return pings, nil
}

// groupPing returns the zero ping if there is no such group.
func (a *Adapter) groupPing(ctx context.Context, name string) (ping, error) {
	d, err := a.directory(ctx)
	for _, g := range d.groups {
		if g.ID == name || slices.Contains(g.aliases(), strings.ToLower(name)) {
			return ping{id: g.ID, group: true}, nil
		}
	}
	return ping{}, err
}

// pingText returns the mentions as the start of a text field.
func pingText(pings []ping) string {
	var text strings.Builder
	for _, p := range pings {
		opening := "<@"
		if p.group {
			opening = "<!subteam^"
		}
		text.WriteString(opening + p.id + "> ")
	}
	return text.String()
}

func pingBlock(pings []ping) slackgo.Block {
	var elements []slackgo.RichTextSectionElement
	for i, p := range pings {
		if i > 0 {
			elements = append(elements, slackgo.NewRichTextSectionTextElement(" ", nil))
		}
		if p.group {
			elements = append(elements, slackgo.NewRichTextSectionUserGroupElement(p.id))
		} else {
			elements = append(elements, slackgo.NewRichTextSectionUserElement(p.id, nil))
		}
	}
	return slackgo.NewRichTextBlock("", slackgo.NewRichTextSection(elements...))
}
