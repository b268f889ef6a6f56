package config

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

const maxName = 64 // characters

// builtIn has the names that are kept for the bot's own tools.
var builtIn = []string{
	"calc", "get_weather", "fetch_url", "web_search", "read_file", "remember", "recall", "forget", "search_docs",
	"remind", "schedule", "call_moderators", "promote_answer", "withdraw_answer",
}

var (
	// These names, up to maxName long, are the ones that every provider accepts.
	toolName      = regexp.MustCompile(`^[A-Za-z][\w-]*$`)
	parameterName = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)

	methodName  = regexp.MustCompile(`^[A-Z][A-Z_-]*$`)
	searchPath  = regexp.MustCompile(`[^/]/search$`)
	domainName  = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)
	aroundPath  = regexp.MustCompile(`(?s)^(\w+://[^/?]*)?([^?]*)(.*)$`)
	placeholder = regexp.MustCompile(`\{([\w.-]+)\}`)
)

func (l *loader) tools(k key, t *Tools) {
	l.timeout(k.at("timeout"), t.Timeout)
	l.between(k.at("max_result_chars"), t.MaxResultChars, 100, 10_000_000)
	l.weather(k.at("weather"), &t.Weather)
	l.between(k.at("max_file_mb"), t.MaxFileMB, 1, 1024)
	l.domains(k.at("fetch").at("domains"), t.Fetch.Domains)
	l.search(k.at("search"), &t.Search)
	each(l, k.at("http"), t.HTTP, l.httpTool)
	l.mcp(k, t)
}

func (l *loader) domains(k key, domains []string) {
	for i, written := range domains {
		domains[i] = strings.Trim(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(written)), "*."), ".")
		if !domainName.MatchString(domains[i]) {
			l.fail(k.item(i), `must be a domain alone, such as "example.com", with no https://, port or path, and in its xn-- form if it is not ASCII`)
			return
		}
	}
}

func (l *loader) search(k key, s *Search) {
	l.token(k.at("brave_key"), &s.BraveKey, "")
	l.url(k.at("brave_url"), &s.BraveURL)
	if s.SearXNGURL == "" {
		return
	}
	l.baseURL(k.at("searxng_url"), &s.SearXNGURL)
	if s.BraveKey != "" {
		l.fail(k.at("brave_key"), "web_search uses one service; remove this or searxng_url")
	}
	if searchPath.MatchString(s.SearXNGURL) {
		l.fail(k.at("searxng_url"), "remove /search from its end; the bot adds that itself")
	}
}

func (l *loader) weather(k key, w *Weather) {
	l.token(k.at("api_key"), &w.APIKey, "")
	l.url(k.at("geocoding_url"), &w.GeocodingURL)
	l.url(k.at("forecast_url"), &w.ForecastURL)
	if w.APIKey != "" && w.GeocodingURL == geocodingURL {
		w.GeocodingURL = customerGeocodingURL
	}
	if w.APIKey != "" && w.ForecastURL == forecastURL {
		w.ForecastURL = customerForecastURL
	}
}

func (l *loader) httpTool(k key, t *HTTPTool) {
	t.Method = cmp.Or(strings.ToUpper(strings.TrimSpace(t.Method)), http.MethodGet)
	switch {
	case !IsToolName(k.name()):
		l.fail(k, "a tool's name must start with a letter and have at most %d letters, digits, _ and -; rename it", maxName)
	case slices.Contains(builtIn, k.name()):
		l.fail(k, "a built-in tool has this name; rename it")
	case !methodName.MatchString(t.Method):
		l.fail(k.at("method"), `must be one HTTP method, such as "GET" or "POST"`)
	case t.Method != http.MethodGet && len(t.Approvers) == 0:
		l.fail(k.at("approvers"), `missing; any method but GET is a write, so say who may approve it, with approvers = ["asker"] or a list such as ["group:on-call"]`)
	case t.Method == http.MethodGet && l.given(k.at("approvers")):
		l.fail(k.at("approvers"), "a GET is a read and runs without approval; remove this key, or set the method that writes")
	case strings.TrimSpace(t.Description) == "":
		l.fail(k.at("description"), "missing; add a sentence that tells the model what the tool is for")
	case t.URL == "":
		l.fail(k.at("url"), "missing; add the address to call")
	}
	l.allow(k.at("allow"), t.Allow)
	l.approvers(k.at("approvers"), t.Approvers)
	l.headers(k.at("headers"), t.Headers)
	l.ownTimeout(k.at("timeout"), t.Timeout)

	inPath := l.placeholders(k.at("url"), t)
	query := l.url(k.at("url"), &t.URL).Query()
	each(l, k.at("parameters"), t.Parameters, func(k key, p *Parameter) {
		l.parameter(k, p, inPath[k.name()], query.Has(k.name()))
	})
}

// placeholders returns the names of the parameters that go into a tool's path.
func (l *loader) placeholders(k key, t *HTTPTool) map[string]bool {
	parts := aroundPath.FindStringSubmatch(strings.TrimSpace(t.URL))
	origin, path, query := parts[1], parts[2], parts[3]
	switch {
	case strings.ContainsAny(origin, "{}"):
		l.fail(k, "{name} may stand only in the path, so that the model cannot choose the host; write the host out")
	case strings.ContainsAny(query, "{}"):
		l.fail(k, "{name} may stand only in the path; remove it, since the other parameters are added to the query (a literal brace is %%7B or %%7D)")
	case strings.ContainsAny(placeholder.ReplaceAllString(path, ""), "{}"):
		l.fail(k, "a brace is not part of a {name}; close it, or write %%7B or %%7D")
	}
	names := map[string]bool{}
	for _, match := range placeholder.FindAllStringSubmatch(path, -1) {
		if _, ok := t.Parameters[match[1]]; !ok {
			l.fail(k, `%s is not a declared parameter; add parameters.%s = { type = "string" }`, match[0], match[1])
			break
		}
		names[match[1]] = true
	}
	return names
}

func (l *loader) parameter(k key, p *Parameter, inPath, inQuery bool) {
	p.Type = cmp.Or(p.Type, "string")
	oneOf(l, k.at("type"), &p.Type, "string", "integer", "number", "boolean")
	switch {
	case !parameterName.MatchString(k.name()) || len(k.name()) > maxName:
		l.fail(k, "a parameter's name must start with a letter or _ and have at most %d letters, digits, _, . and -; rename it", maxName)
	case inQuery && !inPath:
		l.fail(k, "the url's query already has this name, and the model must not override it; remove one of the two")
	case inPath && !p.Required && l.given(k.at("required")):
		l.fail(k.at("required"), "a parameter in the path cannot be left out; remove this key")
	case l.given(k.at("enum")) && (p.Type != "string" || len(p.Enum) == 0):
		l.fail(k.at("enum"), `needs type = "string" and at least one value; correct or remove it`)
	}
	p.Required = p.Required || inPath
}

// IsToolName tells whether every provider accepts a name.
func IsToolName(name string) bool { return toolName.MatchString(name) && len(name) <= maxName }
