package tools

import (
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"bobbin/internal/access"
	"bobbin/internal/config"
)

func deployer(t *testing.T, method, address string) *Registry {
	cfg := settings()
	cfg.HTTP = map[string]config.HTTPTool{"deploy": {
		Method: method, URL: address + "/apps/{app}?fixed=1", Allow: access.List{access.Everyone}, Approvers: access.List{access.Asker},
		Headers:    map[string]string{"Idempotency-Key": "constant"},
		Parameters: map[string]config.Parameter{"app": {Type: "string", Required: true}, "text": {Type: "string"}, "n": {Type: "integer"}},
	}}
	return builtin(t, cfg)
}

func TestAWriteSendsItsArgumentsAsJSON(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s %s %s", r.Method, r.RequestURI, r.Header.Get("Content-Type"), body)
	})
	for _, method := range []string{"POST", "PUT", "PATCH", "DELETE"} {
		r, start := deployer(t, method, address), "HTTP 200 OK\n"+method+" /apps/web?fixed=1 application/json "
		expect(t, use(t, r, "deploy", `{"app":"web","text":"a\"b","n":1e20}`), false, start+`{"n":100000000000000000000,"text":"a\"b"}`)
		expect(t, use(t, r, "deploy", `{"app":"web","text":null}`), false, start+`{}`)
		expect(t, r.Run(t.Context(), "deploy", Call{Arguments: []byte(`{"app":"web"}`)}), true, "nobody approved")
	}
}

func TestAWriteIsSentOnceWhateverTheServerDoes(t *testing.T) {
	const hangUp, unknown = 0, "may or may not"
	for status, want := range map[int]string{
		hangUp: unknown, 301: unknown, 302: unknown, 307: unknown, 308: unknown, 500: unknown, 503: unknown,
		204: "HTTP 204", 303: "HTTP 303", 409: "HTTP 409", 429: "HTTP 429",
	} {
		for _, method := range []string{"POST", "DELETE", "OPTIONS"} {
			var requests atomic.Int32
			r := deployer(t, method, serve(t, func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				switch {
				case requests.Add(1) == 1: // leaves a connection to reuse
				case status == hangUp:
					panic(http.ErrAbortHandler)
				default:
					w.Header().Set("Location", "/again")
					w.Header().Set("Retry-After", "5")
					w.WriteHeader(status)
				}
			}))
			expect(t, use(t, r, "deploy", `{"app":"web"}`), false, "HTTP 200")
			expect(t, use(t, r, "deploy", `{"app":"web"}`), status != 204 && status != 303, want)
			if got := requests.Load() - 1; got != 1 {
				t.Errorf("%s that met %d was sent %d times", method, status, got)
			}
		}
	}
}
