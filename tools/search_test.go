package tools

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"bobbin/internal/config"
)

func TestSearchIsOfferedOnlyWhenConfigured(t *testing.T) {
	cfg := settings()
	cfg.Search.BraveURL = "http://127.0.0.1:0"
	if got := offered(builtin(t, cfg)); got != "calc get_weather fetch_url read_file" {
		t.Errorf("offers %s", got)
	}
}

func TestEitherServiceIsSearched(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		const hit = `{"title":"Q&amp;A","url":"https://a.example/?x=1&copy=2",%q:"one\n two"}`
		switch r.RequestURI + r.Header.Get("X-Subscription-Token") {
		case "/search?format=json&q=g+a%26b%21":
			fmt.Fprintf(w, `{"results":[{"title":"no link"},`+hit+`]}`, "content")
		case "/brave?count=8&q=%21%21g+a%26b%21&text_decorations=falsethe-key":
			fmt.Fprintf(w, `{"web":{"results":[`+hit+`]}}`, "description")
		default:
			fmt.Fprint(w, `{}`)
		}
	})
	for _, service := range []config.Search{{SearXNGURL: address}, {BraveURL: address + "/brave", BraveKey: "the-key"}} {
		cfg := settings()
		cfg.Search = service
		r := builtin(t, cfg)
		if got := use(t, r, "web_search", `{"query":" !!g  a&b!"}`); got.Text != "Q&A\nhttps://a.example/?x=1&copy=2\none two" {
			t.Errorf("got %+v", got)
		}
		expect(t, use(t, r, "web_search", `{"query":"other"}`), false, "Nothing was found")
		for _, query := range []string{" ", strings.Repeat("a ", 51), strings.Repeat("北", 401)} {
			expect(t, use(t, r, "web_search", fmt.Sprintf(`{"query":%q}`, query)), true, "A query must")
		}
	}
}

func TestAFailedSearchIsExplained(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") })
	for _, c := range []struct {
		status          int
		body, want, fix string
	}{
		{403, "", "operator", "search.formats"},
		{302, "", "operator", "searxng_url"},
		{404, "", "HTTP 404", ""},
		{200, "<html>", "could not be read", ""},
		{200, `{"results":[],"unresponsive_engines":[["bing","timeout"]]}`, "did not respond", ""},
	} {
		search, err := newSearch(config.Search{SearXNGURL: serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", elsewhere)
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})}, &http.Transport{DisableKeepAlives: true})
		if err != nil {
			t.Fatal(err)
		}
		r, log := logged(t, search)
		expect(t, use(t, r, "web_search", `{"query":"private words"}`), true, c.want)
		if !strings.Contains(log.String(), c.fix) || strings.Contains(log.String(), "private") {
			t.Errorf("%d logged %q", c.status, log)
		}
	}
}
