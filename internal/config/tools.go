package config

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

var (
	// These names are the ones that every provider accepts.
	toolName      = regexp.MustCompile(`^[A-Za-z][\w-]{0,63}$`)
	parameterName = regexp.MustCompile(`^[A-Za-z_][\w.-]{0,63}$`)

	aroundPath  = regexp.MustCompile(`(?s)^(\w+://[^/?]*)?([^?]*)(.*)$`)
	placeholder = regexp.MustCompile(`\{([\w.-]+)\}`)
)

func (l *loader) tools(k key, t *Tools) {
	l.timeout(k.at("timeout"), t.Timeout)
	l.between(k.at("max_result_chars"), t.MaxResultChars, 100, 10_000_000)
	l.weather(k.at("weather"), &t.Weather)
	for _, name := range slices.Sorted(maps.Keys(t.HTTP)) {
		tool := t.HTTP[name]
		if l.httpTool(k.at("http").at(name), &tool); l.err != nil {
			return
		}
		t.HTTP[name] = tool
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
	case !toolName.MatchString(k.name()):
		l.fail(k, "a tool's name must start with a letter and have at most 64 letters, digits, _ and -; rename it")
	case k.name() == "calc" || k.name() == "get_weather":
		l.fail(k, "a built-in tool has this name; rename it")
	case t.Method != http.MethodGet:
		l.fail(k.at("method"), "any method but GET may write, and so needs approvals, which do not exist yet; use GET, or remove the tool")
	case l.given(k.at("approvers")):
		l.fail(k.at("approvers"), "approvals do not exist yet, so this tool would run without one; remove the key, or the tool")
	case strings.TrimSpace(t.Description) == "":
		l.fail(k.at("description"), "missing; add a sentence that tells the model what the tool is for")
	case t.URL == "":
		l.fail(k.at("url"), "missing; add the address to call")
	case !l.given(k.at("allow")):
		l.fail(k.at("allow"), `missing; say who may use the tool, with allow = ["everyone"] or allow = ["user:ID"]`)
	}
	l.people(k.at("allow"), &t.Allow)
	l.headers(k.at("headers"), t.Headers)
	if t.Timeout.Duration != 0 {
		l.timeout(k.at("timeout"), t.Timeout)
	}

	inPath := l.placeholders(k.at("url"), t)
	query := l.url(k.at("url"), &t.URL).Query()
	for _, name := range slices.Sorted(maps.Keys(t.Parameters)) {
		p := t.Parameters[name]
		if l.parameter(k.at("parameters").at(name), &p, inPath[name], query.Has(name)); l.err != nil {
			return
		}
		t.Parameters[name] = p
	}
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
	case !parameterName.MatchString(k.name()):
		l.fail(k, "a parameter's name must start with a letter or _ and have at most 64 letters, digits, _, . and -; rename it")
	case inQuery && !inPath:
		l.fail(k, "the url's query already has this name, and the model must not override it; remove one of the two")
	case inPath && !p.Required && l.given(k.at("required")):
		l.fail(k.at("required"), "a parameter in the path cannot be left out; remove this key")
	case l.given(k.at("enum")) && (p.Type != "string" || len(p.Enum) == 0):
		l.fail(k.at("enum"), `needs type = "string" and at least one value; correct or remove it`)
	}
	p.Required = p.Required || inPath
}
