package tools

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"bobbin/internal/access"
	"bobbin/internal/config"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// lookup registers an HTTP tool of that name.
func lookup(t *testing.T, address string) *Registry {
	cfg := settings()
	cfg.HTTP = map[string]config.HTTPTool{"lookup": {
		URL: address, Allow: access.List{access.Everyone}, Headers: map[string]string{"X-Key": "Token header-value"},
		Parameters: map[string]config.Parameter{
			"id": {Type: "string", Required: strings.Contains(address, "{id}")}, "text": {Type: "string"},
			"n": {Type: "integer"}, "x": {Type: "number"}, "all": {Type: "boolean"},
			"state": {Type: "string", Enum: []string{"open", "closed"}},
		},
	}}
	return builtin(t, cfg)
}

func TestArgumentsStayInTheirPlace(t *testing.T) {
	r := lookup(t, serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) })+"/a%2Fb/{id}?fixed=1")
	for arguments, want := range map[string]string{
		`{"id":"7"}`:                                      "7?fixed=1",
		`{"id":"a?b#c;d %2e北"}`:                           "a%3Fb%23c%3Bd%20%252e%E5%8C%97?fixed=1",
		`{"id":"{text}","text":"a&fixed=2#\r\n"}`:         "%7Btext%7D?fixed=1&text=a%26fixed%3D2%23%0D%0A",
		`{"id":"v1..2","n":123456789012345678901}`:        "v1..2?fixed=1&n=123456789012345678901",
		`{"id":"7","n":1e3,"x":0.10,"all":false}`:         "7?fixed=1&all=false&n=1000&x=0.10",
		`{"id":"7","n":-5.0,"state":"open","text":"a b"}`: "7?fixed=1&n=-5&state=open&text=a+b",
	} {
		if got := use(t, r, "lookup", arguments); got.Text != "/a%2Fb/"+want {
			t.Errorf("%s asked for %s; want %s", arguments, got.Text, want)
		}
	}
}

func TestBadArgumentsSendNothing(t *testing.T) {
	r := lookup(t, serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Error("asked for", r.RequestURI) })+"/items/{id}?fixed=1")
	for _, id := range []string{"", ".", "..", ".. ", "../x", "a/b", `..\x`} {
		expect(t, use(t, r, "lookup", fmt.Sprintf(`{"id":%q}`, id)), true, "id must not")
	}
	for name, value := range map[string]string{"fixed": `"2"`, "state": `"any"`, "n": "9007199254740993.5", "all": `"yes"`, "text": "[]"} {
		expect(t, use(t, r, "lookup", fmt.Sprintf(`{"id":"7",%q:%s}`, name, value)), true, name)
	}
	expect(t, use(t, r, "lookup", `{}`), true, "required")
}

func TestAPlaceholderCannotStandInTheHost(t *testing.T) {
	for _, address := range []string{"http://{id}/", "http://127.0.0.1{id}", "http://127.0.0.1:{id}/", "http://{id}@127.0.0.1/", "{id}"} {
		cfg := settings()
		cfg.HTTP = map[string]config.HTTPTool{"lookup": {URL: address}}
		if _, err := Builtin(cfg, nil, PublicOnly(), nil); err == nil {
			t.Errorf("%s was accepted", address)
		}
	}
}

func TestHeadersStayWithTheirOrigin(t *testing.T) {
	handler := func(w http.ResponseWriter, r *http.Request) {
		if to := r.FormValue("text"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
			return
		}
		fmt.Fprintf(w, "key=%q referred=%v", r.Header.Get("X-Key"), r.Referer() != "")
	}
	home, away := serve(t, handler), serve(t, handler)
	r := lookup(t, home+"?fixed=1")
	for to, want := range map[string]string{
		"": `key="Token header-value"`, "/moved": `key="Token header-value"`,
		away: `key="" referred=false`, away + "?text=" + home: `key="" referred=false`,
	} {
		expect(t, use(t, r, "lookup", fmt.Sprintf(`{"text":%q}`, to)), false, want)
	}
}

func TestFailuresAreObservedWithoutTheConfig(t *testing.T) {
	refuse := func(status int, retryAfter string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Retry-After", retryAfter)
			http.Error(w, "cannot get "+r.Host+r.RequestURI+" with "+r.Header.Get("X-Key"), status)
		}
	}
	for want, c := range map[string]struct {
		handler  http.HandlerFunc
		requests int32
	}{
		"HTTP 404 Not Found\ncannot get": {refuse(404, ""), 1},
		"HTTP 503":                       {refuse(503, ""), 2},
		"HTTP 429":                       {refuse(429, "60"), 1},
		"connection":                     {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, 2},
		"redirected too many":            {func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.RequestURI, http.StatusFound) }, maxRedirects + 1},
	} {
		var requests atomic.Int32
		address := serve(t, func(w http.ResponseWriter, r *http.Request) { requests.Add(1); c.handler(w, r) })
		got := use(t, lookup(t, address+"/internal/items?key=query-value"), "lookup", "{}")
		expect(t, got, true, want)
		if requests.Load() != c.requests {
			t.Errorf("%s: %d requests; want %d", want, requests.Load(), c.requests)
		}
		for _, private := range []string{"127.0.0.1", "internal/items", "query-value", "header-value"} {
			if strings.Contains(got.Text, private) {
				t.Errorf("%q reveals %s", got.Text, private)
			}
		}
	}
}

func TestAnUntrustedCertificateIsNamed(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	expect(t, use(t, lookup(t, server.URL), "lookup", "{}"), true, "certificate is not trusted")
}

func TestASecondAttemptCanSucceed(t *testing.T) {
	var requests atomic.Int32
	r := lookup(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			w.WriteHeader(http.StatusBadGateway)
		}
		fmt.Fprint(w, "here")
	}))
	expect(t, use(t, r, "lookup", "{}"), false, "here")
}

func TestBodiesBecomeText(t *testing.T) {
	for _, c := range []struct{ contentType, body, want string }{
		{"text/plain; charset=GBK", "\xb1\xb1\xbe\xa9", "北京"},
		{"text/plain; charset=utf-16le", "h\x00i\x00", "hi"},
		{"text/plain; charset=nonsense", "BMW", "BMW"},
		{"application/octet-stream", "plain", "plain"},
		{"application/problem+json", "", "(no output)"},
		{"application/pdf", "%PDF-1.7", "[Binary data (application/pdf), not shown.]"},
		{"text/plain", "\x00\x01", "[Binary data (text/plain), not shown.]"},
	} {
		r := lookup(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.contentType)
			fmt.Fprint(w, c.body)
		}))
		if got := use(t, r, "lookup", "{}"); got.Text != c.want {
			t.Errorf("%s %q became %q", c.contentType, c.body, got.Text)
		}
	}
}

func TestAnEndlessBodyIsCut(t *testing.T) {
	r := lookup(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, "and so on ")
		}
	}))
	expect(t, use(t, r, "lookup", "{}"), false, "[Truncated")
}
