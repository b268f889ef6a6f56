package modelsim

import (
	"net/http"
	"slices"
	"strings"
	"testing"
)

func TestRefusesMalformedHistories(t *testing.T) {
	const (
		user   = `{"role":"user","content":"hi"}`
		call   = `{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"f","arguments":"{}"}}]}`
		result = `{"role":"tool","tool_call_id":"a","content":"1"}`
	)
	s := Start(func(error) {})
	defer s.Close()
	for name, messages := range map[string][]string{
		"valid":            {user, call, result},
		"no messages":      {},
		"assistant first":  {call, result},
		"two users":        {user, user},
		"late system":      {user, `{"role":"system","content":"x"}`, user},
		"empty":            {`{"role":"user","content":" "}`},
		"unanswered call":  {user, call, user},
		"answered twice":   {user, call, result, result},
		"user after tool":  {user, call, result, user},
		"repeated id":      {user, call, result, call, result},
		"broken arguments": {user, strings.Replace(call, "{}", "{", 1), result},
		"bad name":         {user, strings.Replace(call, `"f"`, `"a b"`, 1), result},
	} {
		body := `{"model":"m","messages":[` + strings.Join(messages, ",") + `]}`
		resp, err := http.Post(s.URL()+"/chat/completions", "application/json", strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		if accepted := resp.StatusCode == http.StatusOK; accepted != (name == "valid") {
			t.Errorf("%s: %s", name, resp.Status)
		}
	}
}

func TestResultsReadBothProtocols(t *testing.T) {
	asked := []Message{{Role: "tool", Text: "old"}, {Role: "user", Text: "why?"}, {Role: "assistant"}}
	for _, results := range [][]Message{
		{{Role: "tool", Text: "1"}, {Role: "tool", Text: "2"}},
		{{Role: "user", Text: "Observation: 1\n\nObservation: 2"}},
	} {
		req := Request{Messages: slices.Concat(asked, results)}
		if req.LastUserText() != "why?" || !slices.Equal(req.Results(), []string{"1", "2"}) {
			t.Errorf("asked %q with results %q", req.LastUserText(), req.Results())
		}
	}
}
