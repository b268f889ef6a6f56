package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"bobbin/internal/config"
)

const (
	// These are Brave's limits.
	maxQueryChars = 400
	maxQueryWords = 50

	maxHits       = 8
	maxHitChars   = 400 // of a title or an excerpt
	maxSearchBody = 4 << 20
)

type searchArguments struct {
	Query string `json:"query"`
}

// searchReply is the reply of either service.
type searchReply struct {
	Results      []hit             `json:"results"`              // SearXNG
	Unresponsive []json.RawMessage `json:"unresponsive_engines"` // SearXNG
	Web          struct {
		Results []hit `json:"results"`
	} `json:"web"` // Brave
}

type hit struct {
	Title       string `json:"title"`
	URL         string `json:"url"`
	Content     string `json:"content"`     // SearXNG
	Description string `json:"description"` // Brave
}

// searcher asks a search service.
type searcher struct {
	*endpoint
	query func(words string) url.Values
	fixes map[int]string // what the operator must do about an HTTP status
}

// newSearch follows no redirect, since a query can make SearXNG redirect to any site.
func newSearch(cfg config.Search, transport http.RoundTripper) (Tool, error) {
	const badKey = "check tools.search.brave_key"
	s := searcher{query: braveQuery, fixes: map[int]string{401: badKey, 403: badKey, 422: badKey}}
	address, headers := cfg.BraveURL, map[string]string{"Accept": "application/json", "X-Subscription-Token": cfg.BraveKey}
	if cfg.SearXNGURL != "" {
		const moved = "set tools.search.searxng_url to the address that it redirects to"
		address, headers = cfg.SearXNGURL+"/search", nil
		s = searcher{query: searxngQuery, fixes: map[int]string{
			301: moved, 302: moved, 307: moved, 308: moved,
			403: "add json to search.formats in SearXNG's settings.yml, and restart it",
			429: "turn off server.limiter in SearXNG's settings.yml, or add this machine to pass_ip in its limiter.toml",
		}}
	}
	var err error
	s.endpoint, err = newEndpoint(direct(transport), address, headers, maxSearchBody)
	return Define("web_search", "Search the web. Returns titles, links and excerpts.", s.run), err
}

func braveQuery(words string) url.Values {
	return url.Values{"q": {words}, "count": {strconv.Itoa(maxHits)}, "text_decorations": {"false"}}
}

// bang starts a word that SearXNG takes for a command, such as to use another engine.
var bang = regexp.MustCompile(`(^| )!+`)

func searxngQuery(words string) url.Values {
	return url.Values{"q": {bang.ReplaceAllString(words, "$1")}, "format": {"json"}}
}

func (s searcher) run(ctx context.Context, _ Call, args searchArguments) (Result, error) {
	words := strings.Fields(args.Query)
	query := strings.Join(words, " ")
	if query == "" || len(words) > maxQueryWords || head(query, maxQueryChars) != query {
		return failure("A query must have 1 to %d words and at most %d characters.", maxQueryWords, maxQueryChars), nil
	}
	body, err := s.get(ctx, *s.url, s.query(query))
	if r, ok := errors.AsType[refusal](err); ok && s.fixes[r.status] != "" {
		result := failure("The search service refused (HTTP %d). Only the bot's operator can mend that.", r.status)
		result.fix = s.fixes[r.status]
		return result, nil
	}
	if err != nil {
		return conclude("", err)
	}
	var reply searchReply
	if json.Unmarshal([]byte(body), &reply) != nil {
		return Result{}, errors.New("the search service's reply could not be read")
	}
	return reply.result(), nil
}

func (r searchReply) result() Result {
	var shown []string
	for _, hits := range [][]hit{r.Results, r.Web.Results} {
		for _, h := range hits {
			if h.URL != "" && len(shown) < maxHits {
				shown = append(shown, fmt.Sprintf("%s\n%s\n%s", excerpt(h.Title), h.URL, excerpt(cmp.Or(h.Content, h.Description))))
			}
		}
	}
	switch {
	case len(shown) > 0:
		return Result{Text: strings.Join(shown, "\n\n")}
	case len(r.Unresponsive) > 0:
		return failure("Nothing was found, but some search engines did not respond.")
	}
	return Result{Text: "Nothing was found."}
}

func excerpt(text string) string {
	return head(strings.Join(strings.Fields(html.UnescapeString(text)), " "), maxHitChars)
}
