package console

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/journal"
	"bobbin/internal/schedule"
	"bobbin/memory"
)

const (
	pageSize = 30
	maxOpen  = 200 // of the open turns that are listed
)

// A row is a turn, ended or not, as a list shows it.
type row struct {
	journal.Turn
	URL       string
	Question  string // "" if it was erased or never read
	Scheduled bool   // the question is a job's text
	Person    string
	Place     label
	State     string // its outcome, or what it is doing
	Asked     time.Time
	Up, Down  int
}

type threadsPage struct {
	Filters  []link
	Filtered bool
	Rows     []row
	Older    string
}

func filters(r *http.Request) []link {
	links := []link{{Label: "All", URL: "./threads"}, {Label: "Open", URL: "./threads/open"}}
	for _, o := range []journal.Outcome{journal.Answered, journal.Failed, journal.Stopped, journal.Limited, journal.Withdrawn} {
		links = append(links, link{Label: string(o), URL: "./threads?show=" + string(o)})
	}
	links = append(links, link{Label: "Rated down", URL: "./threads?show=" + showDisliked})
	here := "." + r.URL.Path
	if show := r.FormValue("show"); show != "" {
		here += "?show=" + show
	}
	return choose(links, here)
}

// choose marks the link to a URL as the current one.
func choose(links []link, current string) []link {
	for i := range links {
		links[i].Current = links[i].URL == current
	}
	return links
}

const showDisliked = "disliked"

func (c *Console) threads(w http.ResponseWriter, r *http.Request) error {
	ctx, show := r.Context(), r.FormValue("show")
	turns, err := journal.Turns(ctx, c.Store, journal.Page{
		Before: r.FormValue("before"), Outcome: journal.Outcome(show), Disliked: show == showDisliked, Size: pageSize + 1,
	})
	if err != nil {
		return err
	}
	page := threadsPage{Filters: filters(r), Filtered: r.URL.RawQuery != ""}
	if len(turns) > pageSize {
		turns = turns[:pageSize]
		page.Older = "./threads?" + url.Values{"show": {show}, "before": {turns[pageSize-1].Key()}}.Encode()
	}
	for _, turn := range turns {
		row, err := c.endedRow(ctx, turn)
		if err != nil {
			return err
		}
		page.Rows = append(page.Rows, row)
	}
	return c.renderThreads(w, r, page)
}

func (c *Console) openTurns(w http.ResponseWriter, r *http.Request) error {
	rows, err := c.openRows(r.Context())
	if err != nil {
		return err
	}
	return c.renderThreads(w, r, threadsPage{Filters: filters(r), Filtered: true, Rows: rows[:min(len(rows), maxOpen)]})
}

func (c *Console) renderThreads(w http.ResponseWriter, r *http.Request, page threadsPage) error {
	place := c.places()
	for i, row := range page.Rows {
		page.Rows[i].Place = place(row.Thread)
	}
	return c.render(w, r, view{Template: "threads", Title: "Threads", Page: page})
}

func (c *Console) endedRow(ctx context.Context, t journal.Turn) (row, error) {
	r := row{Turn: t, URL: recordURL(t.Key()), Person: t.Asker, State: string(t.Outcome), Asked: t.Ended.Add(-t.Waited)}
	for e, err := range journal.Entries(ctx, c.Store, t) {
		if err != nil {
			return r, err
		}
		if e.Kind == memory.Asked {
			r.Question, r.Scheduled, r.Person = questionIn(asWritten(e).Text, e.Files), e.Scheduled, nameOf(e.Author)
			break
		}
	}
	var err error
	r.Up, r.Down, err = journal.Thumbs(ctx, c.Store, t)
	return r, err
}

// asWritten returns an entry without what only the model is told of a job.
func asWritten(e memory.Entry) memory.Entry {
	if e.Scheduled {
		e.Text = schedule.TextOf(chat.Event{Text: e.Text})
	}
	return e
}

func questionIn(text string, files []chat.Attachment) string {
	if text == "" && len(files) > 0 {
		return files[0].Name
	}
	return text
}

// openRows returns the turns that have not ended, and the questions that wait for one, the latest first.
func (c *Console) openRows(ctx context.Context) (rows []row, _ error) {
	threads, err := c.Store.Unfinished(ctx)
	if err != nil {
		return nil, err
	}
	for _, t := range threads {
		open, _, err := c.openIn(ctx, t)
		if err != nil {
			return nil, err
		}
		rows = append(rows, open...)
	}
	slices.SortFunc(rows, func(a, b row) int { return b.Asked.Compare(a.Asked) })
	return rows, nil
}

// openIn returns what is open in a thread. A turn is stored only with its first step, and until
// then is just a question in the inbox. That is read first, so that no commit can hide it.
func (c *Console) openIn(ctx context.Context, t chat.Thread) (rows []row, state memory.State, _ error) {
	inputs, err := c.Store.Inputs(ctx, t, 0)
	if err != nil {
		return nil, state, err
	}
	state, err = c.Store.Load(ctx, t)
	add := func(turn journal.Turn, asker chat.Person, asked time.Time, question string, job chat.Job, doing string) {
		turn.Thread, turn.Waited = t, time.Since(asked)
		rows = append(rows, row{Turn: turn, URL: openURL(t, turn.ID), Question: question, Scheduled: job.ID != "", Person: nameOf(asker), State: doing, Asked: asked})
	}
	for _, turn := range state.Turns() {
		doing := "running"
		if turn != state.Turn {
			doing = "awaiting"
		}
		add(journal.Turn{ID: turn.ID, First: turn.First, Usage: turn.Usage}, turn.Asker, turn.Asked, turn.Questions[0].Topic, turn.Job, doing)
	}
	for _, in := range inputs {
		if e := in.Event; in.Kind == memory.Question && !slices.ContainsFunc(rows, func(r row) bool { return r.ID == e.ID }) {
			if e.Job.ID != "" {
				e.Text = schedule.TextOf(e)
			}
			add(journal.Turn{ID: e.ID, First: state.Last + 1}, e.Author, e.Time, questionIn(e.Text, e.Files), e.Job, "underway")
		}
	}
	return rows, state, err
}

func recordURL(key string) string { return "./threads/turn?record=" + url.QueryEscape(key) }

func openURL(t chat.Thread, id chat.MessageID) string {
	return "./threads/turn?" + url.Values{"thread": {t.Key()}, "direct": {strconv.FormatBool(t.Direct)}, "id": {string(id)}}.Encode()
}
