package console

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"bobbin/adapters/web"
	"bobbin/internal/chat"
	"bobbin/internal/eval"
	"bobbin/internal/journal"
	"bobbin/memory"
)

// casePast is how many entries before a turn are searched for the earlier turns of its case.
const casePast = 500

type turnPage struct {
	row
	Entries []memory.Entry
	Source  link   // where it was asked
	Case    string // the address of its export, if it has one
}

func (c *Console) turn(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	if r.FormValue("record") == "" {
		return c.openTurn(w, r)
	}
	turn, err := c.recorded(r)
	if err != nil {
		return err
	}
	var page turnPage
	if page.Entries, err = c.entries(ctx, turn); err != nil {
		return err
	}
	if page.row, err = c.endedRow(ctx, turn); err != nil {
		return err
	}
	if page.Question != "" {
		page.Case = "./threads/case?record=" + url.QueryEscape(turn.Key())
	}
	return c.renderTurn(w, r, page)
}

// openTurn shows the turn at an openURL.
func (c *Console) openTurn(w http.ResponseWriter, r *http.Request) error {
	ctx, t, id := r.Context(), chat.ThreadAt(r.FormValue("thread")), chat.MessageID(r.FormValue("id"))
	t.Direct = r.FormValue("direct") == "true"
	rows, state, err := c.openIn(ctx, t)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(rows, func(r row) bool { return r.ID == id })
	if at < 0 { // it has ended since the link was made
		if m, found, err := journal.Trace(ctx, c.Store, t.Platform, id); err != nil {
			return err
		} else if found && m.Record != "" {
			return redirect(w, r, recordURL(m.Record))
		}
		return errNoTurn
	}
	page := turnPage{row: rows[at]}
	if page.Entries, err = c.entries(ctx, page.Turn); err != nil {
		return err
	}
	for _, turn := range state.Turns() {
		if turn.ID == id && turn.Step != nil {
			page.Entries = append(page.Entries, *turn.Step)
		}
	}
	return c.renderTurn(w, r, page)
}

func (c *Console) renderTurn(w http.ResponseWriter, r *http.Request, page turnPage) error {
	t := page.Thread
	if platform, ok := c.platform(t.Platform); ok {
		page.Source = link{Label: "Open the message", URL: platform.Link(t, page.ID)}
	} else if t.Key() == web.Thread(web.ConsoleChannel, string(t.ID)).Key() {
		page.Source = link{Label: "Open the conversation", URL: chatURL(string(t.ID))}
	}
	page.Place = c.places()(t)
	return c.render(w, r, view{Template: "turn", Title: "Turn", Page: page})
}

func (c *Console) exportCase(w http.ResponseWriter, r *http.Request) error {
	turn, err := c.recorded(r)
	if err != nil {
		return err
	}
	past, err := c.Store.Entries(r.Context(), turn.Thread, memory.View{From: max(turn.First, casePast) - casePast, Before: max(turn.First, 1)})
	if err != nil {
		return err
	}
	for e, err := range journal.Entries(r.Context(), c.Store, turn) {
		if past = append(past, e); err != nil {
			return err
		}
	}
	text, err := eval.Export(past, turn.ID)
	if err != nil {
		return missing("This turn cannot be exported: " + err.Error())
	}
	w.Header().Set("Content-Type", "application/toml")
	w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="case-%s.toml"`, turn.Ended.Format("20060102-150405")))
	_, _ = w.Write(text) // the browser has gone
	return nil
}

// recorded returns the ended turn that a request names.
func (c *Console) recorded(r *http.Request) (journal.Turn, error) {
	turn, found, err := journal.Find(r.Context(), c.Store, r.FormValue("record"))
	if err == nil && !found {
		err = errNoTurn
	}
	return turn, err
}

func (c *Console) entries(ctx context.Context, turn journal.Turn) (entries []memory.Entry, _ error) {
	for e, err := range journal.Entries(ctx, c.Store, turn) {
		if err != nil {
			return nil, err
		}
		entries = append(entries, asWritten(e))
	}
	return entries, nil
}
