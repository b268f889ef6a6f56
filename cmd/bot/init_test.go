package main

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bobbin/adapters/slack"
	"bobbin/internal/sim"
)

// invoke runs a command on a config that the test has not written, with these variables alone.
func invoke(t *testing.T, path string, env map[string]string, args ...string) (status int, printed string) {
	var out output
	lookUp := func(name string) (string, bool) { value, ok := env[name]; return value, ok }
	return process{append([]string{"--config", path}, args...), lookUp, strings.NewReader("typed\n"), &out, &out}.main(t.Context()), out.String()
}

func TestInitWritesAConfigThatAnswersAndGivesTheLinks(t *testing.T) {
	t.Parallel()
	for _, preset := range []string{"team", "community"} {
		b := newBot(t, "")
		path := filepath.Join(b.dir, "ann's.toml")
		token := base64.RawStdEncoding.EncodeToString([]byte("123456789012345678")) + ".secret.part"
		status, printed := invoke(t, path, map[string]string{"DISCORD_BOT_TOKEN": token, "OPENAI_API_KEY": apiKey},
			"init", "--preset", preset, "--platform", "both", "--base-url", b.model.URL(), "--admins", "U01,role:mods")
		written, err := os.ReadFile(path)
		if sim.Must(t, err); status != 0 {
			t.Fatal(printed)
		}
		contains(t, printed, slack.ManifestLink(), "client_id=123456789012345678", `ann'\''s.toml' doctor`)
		contains(t, string(written), preset, `admins = ["U01", "role:mods"]`)
		lacks(t, printed+string(written), token, apiKey, "typed")
		_, printed = invoke(t, path, nil, "chat", "hello")
		contains(t, printed, "Re: hello")
	}
}

func TestInitReplacesAFileOnlyWhenForcedAndRight(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		args   string
		status int
		want   string
	}{
		{"init --yes", 1, "pass --force"},
		{"init --force --preset club", 1, "team or community"},
		{"init --force --platform irc", 1, "slack, discord, both or none"},
		{"init --force --base-url llm.test", 1, "starts with http"},
		{"init --force --base-url http://ann:hunter22@llm.test", 1, "OPENAI_BASE_URL"},
		{"init --force --admins everyone", 1, "would let anyone"},
		{"init --force --preset community", 0, "invite link"},
	} {
		path := filepath.Join(t.TempDir(), "config.toml")
		sim.Must(t, os.WriteFile(path, []byte("not TOML"), 0o600))
		status, printed := invoke(t, path, nil, strings.Fields(test.args)...)
		now, err := os.ReadFile(path)
		if sim.Must(t, err); status != test.status || (string(now) == "not TOML") != (status != 0) {
			t.Errorf("%s: status %d, and the file holds %q", test.args, status, now)
		}
		contains(t, printed, test.want)
		lacks(t, printed, "hunter22")
	}
}

func TestVersionNeedsNoConfig(t *testing.T) {
	t.Parallel()
	for _, arg := range []string{"version", "--version"} {
		if status, printed := invoke(t, filepath.Join(t.TempDir(), "absent.toml"), nil, arg); status != 0 || !strings.HasPrefix(printed, "Bobbin ") {
			t.Errorf("%s: status %d after %q", arg, status, printed)
		}
	}
}
