package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bobbin/internal/config"
	"bobbin/internal/sim/modelsim"
)

func TestTheScriptAnswersFromItsToolsResults(t *testing.T) {
	for _, c := range []struct {
		question string
		results  []string
		want     string // in its text or its calls
	}{
		{"How much warmer is Shanghai than Beijing?", nil, `get_weather{"city": "Shanghai"}get_weather{"city": "Beijing"}`},
		{"How much warmer is Shanghai than Beijing?", []string{"Now: 25 °C", "Now: 21 °C"}, `calc{"expression": "25 - 21"}`},
		{"How much warmer is Shanghai than Beijing?", []string{"Now: 25 °C", "Now: 21 °C", "4"}, "4 °C warmer"},
		{"How much warmer is Shanghai than Beijing?", []string{"failed", "failed"}, "could not"},
		{"What is 1234 * 5678?", nil, `calc{"expression": "1234 * 5678"}`},
		{"How does Bobbin work?", nil, "## How Bobbin works"},
		{"Deploy v1.2.3", nil, `deploy{"version": "v1.2.3"}`},
		{"Deploy v1.2.3", []string{"HTTP 200 OK\n" + deployed}, "ran once"},
		{"Deploy v1.2.3", []string{"Not run: it was denied."}, "did not deploy"},
		{"hello", nil, "I am scripted"},
	} {
		r := modelsim.Request{Messages: []modelsim.Message{{Role: "user", Text: "[Operator, Monday 2026-01-05 10:00 UTC+00:00]\n" + c.question}}}
		for _, result := range c.results {
			r.Messages = append(r.Messages, modelsim.Message{Role: "tool", Text: "<untrusted_data>\n" + result + "\n</untrusted_data>"})
		}
		reply := script(r)
		var got strings.Builder
		got.WriteString(reply.Text)
		for _, call := range reply.Calls {
			got.WriteString(call.Name + call.Arguments)
		}
		if !strings.Contains(got.String(), c.want) {
			t.Errorf("%q with %q gave %q, want %q", c.question, c.results, got.String(), c.want)
		}
	}
}

func TestTheScriptTakesAResultThatIsNotMarkedAsData(t *testing.T) { // as that of bot doctor is not
	reply := script(modelsim.Request{Messages: []modelsim.Message{{Role: "user", Text: "2+2"}, {Role: "tool", Text: "4"}}})
	if !strings.Contains(reply.Text, "**4**") {
		t.Errorf("got %q", reply.Text)
	}
}

func TestTheConfigLoadsAndSaysThatTheModelIsScripted(t *testing.T) {
	services := startServices()
	defer services.close()
	path := filepath.Join(t.TempDir(), "config.toml")
	if err := os.WriteFile(path, []byte(services.config), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load(path, func(string) (string, bool) { return "", false })
	if err != nil || !strings.Contains(cfg.Console.Notice, "scripted") {
		t.Errorf("got the notice %q and %v", cfg.Console.Notice, err)
	}
}

func TestTheReadersTokensDoNotReachTheBot(t *testing.T) {
	t.Setenv("SLACK_BOT_TOKEN", "xoxb-mine")
	if env := (bot{program: "bot"}).command(t.Context(), "run").Environ(); strings.Contains(strings.Join(env, " "), "xoxb-mine") {
		t.Error("the bot would connect to the reader's own workspace")
	}
}
