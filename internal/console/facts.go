package console

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"bobbin/internal/chat"
	"bobbin/internal/facts"
)

type factsPage struct {
	Query string
	Total int
	Facts []factRow
	Older string
}

type factRow struct {
	facts.Fact
	Key   string // of its place
	Place label
}

func (c *Console) facts(w http.ResponseWriter, r *http.Request) error {
	all, err := facts.All(r.Context(), c.Store)
	if err != nil {
		return err
	}
	page := factsPage{Query: strings.TrimSpace(r.FormValue("q"))}
	query := strings.ToLower(page.Query)
	for key, held := range all {
		for _, f := range held {
			if strings.Contains(strings.ToLower(f.Text+"\n"+f.Author.Name+"\n"+f.Who), query) {
				page.Facts = append(page.Facts, factRow{Fact: f, Key: key})
			}
		}
	}
	slices.SortFunc(page.Facts, func(a, b factRow) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.ID, b.ID)) })
	skip, _ := strconv.Atoi(r.FormValue("skip"))
	page.Total = len(page.Facts)
	if page.Facts = page.Facts[min(max(0, skip), page.Total):]; len(page.Facts) > pageSize {
		page.Facts = page.Facts[:pageSize]
		page.Older = "./facts?" + url.Values{"q": {page.Query}, "skip": {strconv.Itoa(skip + pageSize)}}.Encode()
	}
	place := c.places()
	for i, f := range page.Facts {
		page.Facts[i].Place = place(chat.ThreadAt(f.Key))
	}
	return c.render(w, r, view{Template: "facts", Title: "Facts", Page: page})
}

func (c *Console) deleteFact(w http.ResponseWriter, r *http.Request) error {
	if err := facts.Delete(r.Context(), c.Store, r.PostFormValue("place"), r.PostFormValue("id")); err != nil {
		return err
	}
	return redirect(w, r, "./facts?q="+url.QueryEscape(r.PostFormValue("q")))
}
