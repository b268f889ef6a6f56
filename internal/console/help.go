package console

import (
	"net/http"
	"time"

	"bobbin/internal/docs"
	"bobbin/internal/journal"
)

// helpDays is how far back the page on help channels looks.
const helpDays = 30

type helpPage struct {
	Days                               int
	Threads, Solved, Called, Uncovered int
	Share                              int // of the threads that were solved, in percent
	Questions                          []row
	Promoted                           []promotedRow
}

type promotedRow struct {
	docs.Answer
	Place label
}

func (c *Console) help(w http.ResponseWriter, r *http.Request) error {
	ctx, place := r.Context(), c.places()
	threads, err := journal.HelpSince(ctx, c.Store, time.Now().AddDate(0, 0, -helpDays))
	if err != nil {
		return err
	}
	page := helpPage{Days: helpDays, Threads: len(threads)}
	for _, h := range threads {
		page.count(h)
		if h.Uncovered && len(page.Questions) < 2*pageSize {
			row, err := c.endedRow(ctx, journal.Turn{Thread: h.Thread, ID: h.Turn, First: h.First, Ended: h.Began})
			if err != nil {
				return err
			}
			row.URL, row.Place = openURL(h.Thread, h.Turn), place(h.Thread)
			page.Questions = append(page.Questions, row)
		}
	}
	promoted, err := docs.Promoted(ctx, c.Store)
	if err != nil {
		return err
	}
	for _, answer := range promoted {
		page.Promoted = append(page.Promoted, promotedRow{answer, place(answer.Thread)})
	}
	return c.render(w, r, view{Template: "help", Title: "Help channels", Page: page})
}

func (p *helpPage) count(h journal.Help) {
	if h.Solved {
		p.Solved++
		p.Share = (100*p.Solved + p.Threads/2) / p.Threads
	}
	if h.Called {
		p.Called++
	}
	if h.Uncovered {
		p.Uncovered++
	}
}

func (c *Console) withdrawAnswer(w http.ResponseWriter, r *http.Request) error {
	if err := docs.Withdraw(r.Context(), c.Store, r.PostFormValue("key")); err != nil {
		return err
	}
	return redirect(w, r, "./help")
}
