package llm

import (
	"errors"
	"net/http"
	"testing"
)

func TestReachFailsOnlyIfTheModelCannotBeAsked(t *testing.T) {
	for name, test := range map[string]struct {
		model  string
		status int // 0: nothing listens
		body   string
		fix    string
	}{
		"one model listed":        {"", 200, `{"data":[{"id":"m"}]}`, ""},
		"named, but not listed":   {"alias", 200, `{"data":[{"id":"a"},{"id":"b"}]}`, ""},
		"no list":                 {"m", 404, "", ""},
		"a list of another shape": {"m", 200, `[]`, ""},
		"a key that may not list": {"m", 401, `{"error":{"message":"Missing scopes: api.model.read"}}`, ""},
		"a forbidden list":        {"m", 403, "", ""},
		"no list and no name":     {"", 404, "", "model.name"},
		"several and no name":     {"", 200, `{"data":[{"id":"a"},{"id":"b"}]}`, "model.name"},
		"a wrong key":             {"m", 401, `{"error":{"message":"Incorrect key ` + testKey + `"}}`, "model.api_key"},
		"a wrong key at Gemini":   {"m", 400, `[{"error":{"message":"API key not valid"}}]`, "model.api_key"},
		"a redirect":              {"m", 301, "", "model.base_url"},
		"a model still loading":   {"m", 503, `{"error":{"message":"Loading model"}}`, "Loading model"},
		"no server":               {"m", 0, "", "server is running"},
	} {
		t.Run(name, func(t *testing.T) {
			err := newClient(roundTripper(func(r *http.Request) (*http.Response, error) {
				if r.Method != http.MethodGet {
					t.Error("it spent tokens")
				}
				if test.status == 0 {
					return nil, errors.New("connection refused")
				}
				return respond(test.status, http.Header{}, test.body), nil
			}), model("llm.test", test.model)).Reach(t.Context())
			if (err == nil) != (test.fix == "") {
				t.Fatalf("got %v", err)
			} else if err != nil {
				wantText(t, err.Error(), test.fix, "!"+testKey)
			}
		})
	}
}
