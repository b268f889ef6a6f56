package tools

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"go.uber.org/goleak"

	"bobbin/internal/access"
	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/llm"
	"bobbin/internal/secret"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const password = "hunter2-swordfish"

func settings() config.Tools {
	unused := "http://127.0.0.1:0"
	return config.Tools{
		Timeout: config.Duration{Duration: time.Minute}, MaxResultChars: 1000, MaxFileMB: 1,
		Weather: config.Weather{GeocodingURL: unused, ForecastURL: unused},
	}
}

func registry(t testing.TB, tools ...Tool) *Registry {
	t.Helper()
	r, err := NewRegistry(settings(), secret.NewRedactor([]string{password}).Redact, slog.New(slog.DiscardHandler), tools...)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func builtin(t testing.TB, cfg config.Tools) *Registry {
	t.Helper()
	transport := &http.Transport{}
	t.Cleanup(transport.CloseIdleConnections)
	tools, err := Builtin(cfg, transport, PublicOnly(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return registry(t, tools...)
}

func use(t testing.TB, r *Registry, name, arguments string) Result {
	return r.Run(t.Context(), name, Call{Arguments: json.RawMessage(arguments), Asker: user("ann"), Approved: true})
}

func user(id string, groups ...string) User {
	return User{Member: chat.Member{Person: chat.Person{ID: id}, Standing: chat.Standing{Groups: groups}}}
}

func expect(t *testing.T, got Result, failed bool, want string) {
	t.Helper()
	if got.Failed != failed || !strings.Contains(got.Text, want) {
		t.Errorf("got %+v; want failed=%v and %q", got, failed, want)
	}
}

func fake(name string, run func() (Result, error)) Tool {
	return Define(name, "A test's tool.", func(context.Context, Call, struct{}) (Result, error) { return run() })
}

func TestBadToolsAreRefusedAtTheStart(t *testing.T) {
	for name, tools := range map[string][]Tool{
		"no name": {fake("", nil)}, "a dot": {fake("a.b", nil)}, "a digit first": {fake("1a", nil)},
		"too long": {fake(strings.Repeat("a", 65), nil)}, "twice": {newCalc(), newCalc()},
		"no schema": {{Name: "a"}}, "not an object": {{Name: "a", Schema: &jsonschema.Schema{Type: "string"}}},
	} {
		if _, err := NewRegistry(settings(), nil, nil, tools...); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}

func TestPeopleSeeAndRunOnlyTheirTools(t *testing.T) {
	private := fake("audit", func() (Result, error) { return Result{Text: "ran"}, nil })
	private.Allow = access.List{"group:auditors"}
	r, bob := registry(t, newCalc(), private), user("bob", "auditors")

	expect(t, use(t, r, "audit", "{}"), true, `No tool called "audit" is available. Available tools: calc.`)
	expect(t, use(t, r, "other", "{}"), true, `No tool called "other" is available. Available tools: calc.`)
	expect(t, r.Run(t.Context(), "audit", Call{Asker: bob}), false, "ran")
	if offer := r.Offer(bob); len(offer) != 2 || offer[1].Name != "audit" || string(offer[1].Schema) != `{"type":"object","properties":{}}` {
		t.Errorf("bob is offered %s", offer)
	}
	bob.Only = []string{"c*"}
	expect(t, r.Run(t.Context(), "audit", Call{Asker: bob}), true, "Available tools: calc.")
	bob.Only = []string{}
	expect(t, r.Run(t.Context(), "calc", Call{Asker: bob}), true, "Available tools: none.")
}

func TestAToolMayNarrowItsRightsBySource(t *testing.T) {
	docs := fake("docs", func() (Result, error) { return Result{Text: "found"}, nil })
	docs.May = func(u User, source string) bool {
		return source == "" && len(u.Groups) > 0 || slices.Contains(u.Groups, source)
	}
	r := registry(t, fake("open", nil), docs)
	reader, elsewhere := user("ann", "wiki"), user("ann", "wiki")
	elsewhere.Only = []string{"open"}
	for _, c := range []struct {
		user    User
		name    string
		sources []string
		want    bool
	}{
		{reader, "docs", nil, true},
		{reader, "docs", []string{"wiki"}, true},
		{reader, "docs", []string{"wiki", "payroll"}, false},
		{reader, "gone", nil, false},
		{elsewhere, "docs", []string{"wiki"}, false},
		{user("bob"), "docs", nil, false},
		{user("bob"), "open", nil, true},
	} {
		if r.MaySee(c.user, c.name, c.sources) != c.want {
			t.Errorf("MaySee is wrong for %+v", c)
		}
	}
	expect(t, r.Run(t.Context(), "docs", Call{Asker: reader}), false, "found")
	expect(t, r.Run(t.Context(), "docs", Call{Asker: user("bob")}), true, "Available tools: open.")
}

func TestEveryAttemptsUsageIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for failures, want := range []Result{
			{Text: "found", Sources: []string{"wiki"}, Cites: []string{"slack/ann"}, Usage: llm.Usage{Input: 5}},
			{Text: "found", Sources: []string{"wiki"}, Cites: []string{"slack/ann"}, Usage: llm.Usage{Input: 10}},
			{Text: "docs failed: down", Failed: true, Usage: llm.Usage{Input: 10}},
		} {
			r := registry(t, fake("docs", func() (Result, error) {
				if failures--; failures >= 0 {
					return Result{Usage: llm.Usage{Input: 5}}, errors.New("down")
				}
				return Result{Text: "found", Sources: []string{"wiki"}, Cites: []string{"slack/ann"}, Usage: llm.Usage{Input: 5}}, nil
			}))
			if got := use(t, r, "docs", ""); !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v; want %+v", got, want)
			}
		}
	})
}

func TestAWriteRunsOnlyWithApprovalAndRights(t *testing.T) {
	runs := 0
	deploy := fake("deploy", func() (Result, error) { runs++; return Result{Text: "ran"}, nil })
	deploy.Writes, deploy.Allow, deploy.Approvers = true, access.List{"user:ann"}, access.List{"user:bob"}
	r := registry(t, newCalc(), deploy)
	for _, c := range []struct {
		tool, asker, arguments string
		approved, needed       bool
		want                   string
	}{
		{"deploy", "ann", `{}`, false, true, "nobody approved"},
		{"deploy", "bob", `{}`, true, false, "No tool"},
		{"deploy", "ann", `{"force":true}`, true, false, "Invalid"},
		{"other", "ann", `{}`, true, false, "No tool"},
		{"calc", "ann", `{"expression":"6*7"}`, false, false, "42"},
		{"deploy", "ann", ``, true, true, "ran"},
	} {
		call := Call{Arguments: json.RawMessage(c.arguments), Asker: user(c.asker), Approved: c.approved}
		if approvers, needed := r.Approvers(c.tool, call); needed != c.needed || needed && !slices.Equal(approvers, deploy.Approvers) {
			t.Errorf("%+v: approvers are %v, %v", c, approvers, needed)
		}
		if got := r.Run(t.Context(), c.tool, call); !strings.Contains(got.Text, c.want) {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
	if runs != 1 {
		t.Errorf("it ran %d times", runs)
	}
}

func TestNullIsAbsentUnlessTheSchemaNamesIt(t *testing.T) {
	echo := fake("t", nil)
	echo.Run = func(_ context.Context, call Call) (Result, error) { return Result{Text: string(call.Arguments)}, nil }
	echo.Schema = &jsonschema.Schema{Type: "object", Required: []string{"id"}, Properties: map[string]*jsonschema.Schema{
		"id": {Type: "integer"}, "note": {Type: "string"}, "owner": {AnyOf: []*jsonschema.Schema{{Type: "string"}, {Type: "null"}}},
	}}
	r := registry(t, echo)
	expect(t, use(t, r, "t", `{"id":12345678901234567891, "note": null ,"owner":null}`), false, `{"id":12345678901234567891,"owner":null}`)
	expect(t, use(t, r, "t", `{"id":null}`), true, "Invalid")
}

func TestBadArgumentsComeBackWithTheSchema(t *testing.T) {
	r := registry(t, newCalc())
	for _, arguments := range []string{``, `null`, `[]`, `"1+1"`, `{"expression": "1+`, `{"expression": 7}`,
		`{"expression": "1", "Expression": "2"}`, `{"expression": "1"}{}`, strings.Repeat("[", 1e5)} {
		expect(t, use(t, r, "calc", arguments), true, `"required":["expression"]`)
	}
	expect(t, use(t, r, "calc", `{"expression": "9**9**9**9"}`), true, "too large")
	expect(t, use(t, r, "calc", `{"expression": "0.1+0.2"}`), false, "0.3")
}

func TestOnlyAReadThatMightWorkIsRetried(t *testing.T) {
	broken := func() (Result, error) { return Result{}, errors.New("no luck with " + password) }
	deaf := func() (Result, error) { time.Sleep(time.Hour); return Result{}, nil }
	for name, c := range map[string]struct {
		writes bool
		run    func() (Result, error)
		runs   int32
		want   string
	}{
		"a read":         {false, broken, 2, "t failed: no luck with [redacted]"},
		"a write":        {true, broken, 1, "may or may not have taken effect"},
		"a deaf read":    {false, deaf, 2, "timed out after 5s"},
		"a deaf write":   {true, deaf, 1, "do not repeat it: it timed out"},
		"a lasting one":  {false, func() (Result, error) { return conclude("", lasting("gone")) }, 1, "gone"},
		"a panic":        {false, func() (Result, error) { panic("boom") }, 1, "crashed"},
		"a mute failure": {false, func() (Result, error) { return Result{Failed: true}, nil }, 1, "no reason"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var runs atomic.Int32
				tool := fake("t", func() (Result, error) { runs.Add(1); return c.run() })
				tool.Writes, tool.Timeout = c.writes, 5*time.Second
				start := time.Now()
				expect(t, use(t, registry(t, tool), "t", "{}"), true, c.want)
				if took := time.Since(start); runs.Load() != c.runs || took > 2*tool.Timeout+retryPause {
					t.Errorf("ran %d times in %v; want %d", runs.Load(), took, c.runs)
				}
				time.Sleep(2 * time.Hour)
			})
		})
	}
}

func TestStoppingReturnsAtOnceAndStartsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs atomic.Int32
		r := registry(t, fake("t", func() (Result, error) { runs.Add(1); <-t.Context().Done(); return Result{}, nil }))
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		start := time.Now()
		expect(t, r.Run(ctx, "t", Call{}), true, "stopped")
		expect(t, r.Run(ctx, "t", Call{}), true, "stopped")
		synctest.Wait()
		if took := time.Since(start); took != time.Second || runs.Load() != 1 {
			t.Errorf("ran %d times in %v", runs.Load(), took)
		}
	})
}

func TestResultsAreCleanAndBounded(t *testing.T) {
	const note = "\n[Truncated: only the first 1000 characters are shown.]"
	start := strings.Repeat("北", 995)
	for text, want := range map[string]string{
		"": "(no output)", "\t\n": "(no output)", "a\xffb": "a\uFFFDb",
		start + "12345": start + "12345", start + "123456": start + "12345" + note,
		start + password: start + "[reda" + note,
	} {
		r := registry(t, fake("t", func() (Result, error) { return Result{Text: text}, nil }))
		if got := use(t, r, "t", "{}"); got.Text != want {
			t.Errorf("%q became %q", text, got.Text)
		}
	}
}

func BenchmarkRunCalc(b *testing.B) {
	r := registry(b, newCalc())
	for b.Loop() {
		use(b, r, "calc", `{"expression":"6*7"}`)
	}
}
