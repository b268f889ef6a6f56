package tools

import (
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

func fakes(names ...string) (tools []Tool) {
	for _, name := range names {
		tools = append(tools, fake(name, func() (Result, error) { return Result{Text: name}, nil }))
	}
	return tools
}

func many(n int) (tools []Tool) {
	for i := range n {
		tools = append(tools, fakes(fmt.Sprintf("a%03d", i))...)
	}
	return tools
}

func offered(r *Registry) string {
	var names []string
	for _, tool := range r.Offer(user("ann")) {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

// logged returns a registry and its log.
func logged(t *testing.T, tools ...Tool) (*Registry, *strings.Builder) {
	r, log := registry(t, tools...), new(strings.Builder)
	r.log = slog.New(slog.NewTextHandler(log, nil))
	return r, log
}

func TestASourceReplacesOnlyItsOwnTools(t *testing.T) {
	r := registry(t, newCalc())
	for _, step := range []struct{ source, tools, want, skipped string }{
		{"one", "d b", "calc b d", ""},
		{"two", "calc b c a.b a", "calc a b c d", "calc b a.b"},
		{"one", "e", "calc a c e", ""},
		{"two", "", "calc e", ""},
	} {
		err := r.Set(step.source, fakes(strings.Fields(step.tools)...))
		if got := offered(r); got != step.want || (err == nil) != (step.skipped == "") {
			t.Errorf("%+v: offers %s, with %v", step, got, err)
		}
		for name := range strings.FieldsSeq(step.skipped) {
			if !strings.Contains(fmt.Sprint(err), `"`+name+`"`) {
				t.Errorf("%v does not name %s", err, name)
			}
		}
	}
	expect(t, use(t, r, "b", "{}"), true, "No tool")
	if !r.Parrots("calc") || r.Parrots("e") || r.Parrots("b") {
		t.Error("only calc parrots")
	}
}

func TestSourcesChangeWhileToolsRun(t *testing.T) {
	r := registry(t)
	var group sync.WaitGroup
	for name := range strings.FieldsSeq("a b c d") {
		group.Go(func() {
			for range 50 {
				if err := r.Set(name, fakes(name)); err != nil {
					t.Error(err)
				}
				expect(t, use(t, r, name, "{}"), false, name)
			}
		})
	}
	group.Wait()
}

func TestAnOfferIsCappedWithBuiltInsFirst(t *testing.T) {
	r, log := logged(t, newCalc())
	if err := r.Set("big", many(300)); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if got := offered(r); !strings.HasPrefix(got, "calc a000") || !strings.HasSuffix(got, "a126") {
			t.Errorf("offers %s", got)
		}
	}
	if got := r.Offer(User{Only: []string{"a29*"}}); len(got) != 10 || strings.Count(log.String(), "\n") != 1 {
		t.Errorf("a profile is offered %d tools, and the log is %q", len(got), log)
	}
}

func TestMatchAgreesWithARegularExpression(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern, name := rapid.StringMatching(`[ab*.]{0,5}`).Draw(t, "pattern"), rapid.StringMatching(`[ab]{0,5}`).Draw(t, "name")
		want := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(name)
		if Match([]string{"other", pattern}, name) != want {
			t.Errorf("want %v", want)
		}
	})
}

func BenchmarkOfferAmong500(b *testing.B) {
	r, u := registry(b, many(500)...), User{Only: []string{"a4*"}}
	for b.Loop() {
		r.Offer(u)
	}
}

func TestToolsFromElsewhereLeaveRoomInTheWindow(t *testing.T) {
	r, log := logged(t, fakes("own")...)
	wordy := many(100)
	for i := range wordy {
		wordy[i].Description = strings.Repeat("word ", 200)
	}
	if err := r.Set("server", wordy); err != nil {
		t.Fatal(err)
	}
	for window, want := range map[int]int{0: 101, 100_000: 101, 4500: 11, 1: 1} {
		u := user("ann")
		if u.Window = window; len(r.Offer(u)) != want {
			t.Errorf("a window of %d is offered %d tools, want %d", window, len(r.Offer(u)), want)
		}
	}
	if !strings.Contains(log.String(), "context_tokens") || len(r.All()) != 101 {
		t.Errorf("%d tools in all, and the log has %q", len(r.All()), log)
	}
}
