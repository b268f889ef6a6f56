package console

import (
	"context"
	"net/http"
	"strings"

	"bobbin/internal/chat"
	"bobbin/internal/journal"
)

// A verdict is what became of a message: a turn to go to, or else why there is none.
type verdict struct {
	turn string

	Link     string       // as it was pasted
	Platform string       // "" if no platform knows the link
	Rule     journal.Rule // "" if nothing is recorded
}

func (c *Console) find(w http.ResponseWriter, r *http.Request) error {
	v := verdict{Link: strings.TrimSpace(r.FormValue("link"))}
	for _, p := range c.Platforms {
		if id, ok := p.Locate(v.Link); ok {
			v.Platform = p.Traits().Name
			if err := c.trace(r.Context(), &v, id); err != nil {
				return err
			}
			break
		}
	}
	if v.turn != "" {
		return redirect(w, r, v.turn)
	}
	return c.render(w, r, view{Template: "find", Title: "Why no answer?", Page: v})
}

func (c *Console) trace(ctx context.Context, v *verdict, id chat.MessageID) error {
	m, found, err := journal.Trace(ctx, c.Store, v.Platform, id)
	switch {
	case err != nil:
		return err
	case m.Record != "":
		v.turn = recordURL(m.Record)
	case m.Turn != "":
		v.turn = openURL(m.Thread, m.Turn)
	case found:
		v.Rule = m.Rule
	default:
		if v.Rule, found = c.Live.Ignored(v.Platform, id); !found {
			v.turn, err = c.waiting(ctx, v.Platform, id)
		}
	}
	return err
}

// waiting returns the page of a question that is still in an inbox, or "".
func (c *Console) waiting(ctx context.Context, platform string, id chat.MessageID) (string, error) {
	rows, err := c.openRows(ctx)
	for _, r := range rows {
		if r.Thread.Platform == platform && r.ID == id {
			return r.URL, nil
		}
	}
	return "", err
}
