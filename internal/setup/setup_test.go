package setup

import (
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/term"
	"pgregory.net/rapid"

	"bobbin/internal/config"
)

func load(t rapid.TB, a Answers) config.Config {
	text, err := a.Config()
	if err != nil {
		t.Fatal(err)
	}
	cfg, err := config.LintText(text)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestATeamHasTheDefaultsAndACommunityLess(t *testing.T) {
	team, community := load(t, Answers{}).Limits, load(t, Answers{Preset: "Community"}).Limits
	if team != config.Default().Limits || community.UserDailyTokens >= team.UserDailyTokens || community.UserTurnsPerMinute >= team.UserTurnsPerMinute {
		t.Errorf("a team has %+v and a community %+v", team, community)
	}
}

func TestAnAnswerStaysText(t *testing.T) {
	piece := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"${HOME}", "$", "{", `"`, `\`, "\n[tools]\n", "\x7f", "{{.}}"}))
	rapid.Check(t, func(t *rapid.T) {
		name := "m" + strings.Join(rapid.SliceOf(piece).Draw(t, "name"), "") + "m"
		if got := load(t, Answers{Model: name}).Model.Name; got != name {
			t.Fatalf("%q became %q", name, got)
		}
	})
}

func TestAskSkipsWhatIsKnownAndRepeatsWhatIsWrong(t *testing.T) {
	var screen strings.Builder
	typing := func(lines ...string) *term.Terminal {
		return term.NewTerminal(struct {
			io.Reader
			io.Writer
		}{strings.NewReader(strings.Join(lines, "\r") + "\r"), &screen}, "")
	}
	a := Answers{Model: "m"}
	err := a.Ask(typing("club", "community", "", "llm.test", "http://a:hunter22@llm.test/v1", "http://llm.test/v1", "@ann", "U01, 42"))
	if want := (Answers{"community", "", "http://llm.test/v1", "m", []string{"U01", "42"}}); err != nil || !reflect.DeepEqual(a, want) || !a.Discord() {
		t.Errorf("got %+v: %v", a, err)
	}
	if n := strings.Count(screen.String(), "That will not do"); n != 4 {
		t.Errorf("%d answers were refused in\n%s", n, &screen)
	}
	if err := new(Answers).Ask(typing("team", "\x03")); !errors.Is(err, ErrStopped) {
		t.Errorf("Ctrl-C gave %v", err)
	}
}
