package bobbin_test

import (
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"bobbin/internal/config"
	"bobbin/internal/sim"
)

// part returns what a pattern's group first matches in a file.
func part(t *testing.T, file, pattern string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	sim.Must(t, err)
	match := regexp.MustCompile("(?m)" + pattern).FindSubmatch(text)
	if match == nil {
		t.Fatalf("%s has nothing like %s", file, pattern)
	}
	return string(match[1])
}

func TestTheComposeFileGivesItsNodesAConfigThatFitsTheRest(t *testing.T) {
	const compose, password = "deploy/compose.yaml", "0123456789abcdef"
	path := filepath.Join(t.TempDir(), config.DefaultFile)
	content := part(t, compose, `^    content: \|\n((?:      .*\n|\n)+)`)
	sim.Must(t, os.WriteFile(path, []byte(strings.ReplaceAll(content, "$$", "$")), 0o600))
	passed := strings.Fields(part(t, compose, `^  environment:\n((?:    \w+:\n)+)`))
	c, err := config.Load(path, func(name string) (string, bool) {
		if !slices.Contains(passed, name+":") {
			t.Errorf("the nodes are not passed %s", name)
		}
		if name == part(t, compose, `POSTGRES_PASSWORD: \$\{(\w+)`) {
			return password, true
		}
		return "", false
	})
	sim.Must(t, err)

	store, err := url.Parse(c.Store.URL)
	sim.Must(t, err)
	user := part(t, compose, `POSTGRES_USER: (\w+)`) // after whom the image names the database
	for _, fit := range []struct{ what, got, want string }{
		{"database", store.User.String() + "@" + store.Hostname() + store.Path, user + ":" + password + "@" + part(t, compose, `(\w+):\n +image: postgres`) + "/" + user},
		{"console", c.Console.Listen, net.JoinHostPort("0.0.0.0", part(t, compose, `ports: \["[\d.]+:\d+:(\d+)"`))},
		{"link to the console", c.Console.URL, "http://" + part(t, compose, `ports: \["([\d.]+:\d+)`)},
		{"config file", part(t, compose, `target: (\S+)`), part(t, "Dockerfile", `^WORKDIR (/var\S+)`) + "/" + config.DefaultFile},
		{"config file's mode", part(t, compose, `mode: (\d+)`), "0444"},
	} {
		if fit.got != fit.want {
			t.Errorf("the %s is %s, not %s", fit.what, fit.got, fit.want)
		}
	}
}
