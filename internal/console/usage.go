package console

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/journal"
)

const (
	usualPeriod, longestPeriod = 30, 90 // days
	maxShares                  = 25
)

type usagePage struct {
	Periods                []link
	Empty                  bool
	Charts                 []chart
	Channels, People, Days table
}

type table struct {
	Heading string
	Columns []string
	Shares  []share
	More    int // how many were left out
}

// A share is one channel's, person's or day's part of the whole.
type share struct {
	label
	journal.Sum
	Gauges []gauge // one for each column
}

// A gauge is one figure of a share. Its bar is in percent of the column's largest.
type gauge struct {
	Figure     string
	Note       []string // in clauses, between which a narrow column breaks
	Whole, Bad float64
}

func usageSeries() []series {
	return []series{
		{
			title: "Questions", format: compact,
			whole: func(s journal.Sum) int { return s.Questions }, bad: func(s journal.Sum) int { return s.Failed },
			note: func(s journal.Sum) string { return count(s.Answered) + " answered, " + count(s.Failed) + " failed" },
		}, {
			title: "Cost", format: cost, whole: func(s journal.Sum) int { return s.Cost },
			note: func(s journal.Sum) string { return compact(s.Tokens) + " tokens" },
		}, {
			title: "Waiting time", format: func(n int) string { return took(time.Duration(n)) },
			whole: func(s journal.Sum) int { return int(s.Wait()) },
			note:  func(s journal.Sum) string { return "mean of " + plural(s.Answered, "answer") },
		}, {
			title: "Ratings", format: compact,
			whole: func(s journal.Sum) int { return s.Up + s.Down }, bad: func(s journal.Sum) int { return s.Down },
			note: func(s journal.Sum) string { return count(s.Up) + " up, " + count(s.Down) + " down" },
		},
	}
}

func (c *Console) usage(w http.ResponseWriter, r *http.Request) error {
	periods := []int{7, usualPeriod, longestPeriod}
	days, _ := strconv.Atoi(r.FormValue("days"))
	if !slices.Contains(periods, days) {
		days = usualPeriod
	}
	report, err := journal.Recent(r.Context(), c.Store, days)
	if err != nil {
		return err
	}
	page := usagePage{Empty: report.All == journal.Sum{}, Channels: c.byChannel(report), Days: byDay(report)}
	if page.People, err = c.byPerson(r.Context(), report); err != nil {
		return err
	}
	for _, n := range periods {
		page.Periods = append(page.Periods, link{plural(n, "day"), fmt.Sprint("./usage?days=", n), n == days})
	}
	for _, s := range usageSeries() {
		page.Charts = append(page.Charts, s.draw(report))
	}
	return c.render(w, r, view{Template: "usage", Title: "Usage", Page: page})
}

func (c *Console) byChannel(report journal.Report) table {
	t, place := busiest("Channel", report.Channels), c.places()
	for i, s := range t.Shares {
		t.Shares[i].label = place(chat.ThreadAt(s.ID))
	}
	return t
}

// byPerson takes each name from the person's latest question, so an erased person has only an id.
func (c *Console) byPerson(ctx context.Context, report journal.Report) (table, error) {
	t := busiest("Person", report.People)
	for i, s := range t.Shares {
		platform, id, _ := strings.Cut(s.ID, "/")
		latest := row{Person: id}
		turn, found, err := journal.LatestTurn(ctx, c.Store, s.ID, s.Sum)
		if found {
			latest, err = c.endedRow(ctx, turn)
		}
		if err != nil {
			return t, err
		}
		t.Shares[i].label = label{latest.Person, platform, id}
	}
	return t, nil
}

func byDay(report journal.Report) table {
	t := table{Heading: "Day"}
	for _, d := range slices.Backward(report.Days) {
		if d.Sum != (journal.Sum{}) {
			t.Shares = append(t.Shares, share{label: label{Name: d.Start.Format("Mon 2 Jan")}, Sum: d.Sum})
		}
	}
	return t.scaled()
}

// busiest returns the sums that used the most tokens, with their keys as ids.
func busiest(heading string, sums map[string]journal.Sum) table {
	keys := slices.SortedFunc(maps.Keys(sums), func(a, b string) int { return cmp.Or(sums[b].Tokens-sums[a].Tokens, cmp.Compare(a, b)) })
	t := table{Heading: heading, More: max(0, len(keys)-maxShares)}
	for _, key := range keys[:len(keys)-t.More] {
		t.Shares = append(t.Shares, share{label: label{ID: key}, Sum: sums[key]})
	}
	return t.scaled()
}

func (t table) scaled() table {
	for _, column := range usageSeries() {
		t.Columns = append(t.Columns, column.title)
		most := 0
		for _, s := range t.Shares {
			most = max(most, column.whole(s.Sum))
		}
		for i, s := range t.Shares {
			g := gauge{Figure: column.format(column.whole(s.Sum)), Note: strings.SplitAfter(column.note(s.Sum), ", "), Whole: percent(column.whole(s.Sum), most)}
			if column.bad != nil {
				g.Bad = percent(column.bad(s.Sum), most)
			}
			t.Shares[i].Gauges = append(t.Shares[i].Gauges, g)
		}
	}
	return t
}
