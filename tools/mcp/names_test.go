package mcp

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestANameIsPlainWhereItCanBe(t *testing.T) {
	servers := []string{"git", "git_hub", "my files", "1pass", "get"}
	for _, c := range []struct{ server, tool, want string }{
		{"git", "log-all", `git_log-all`},
		{"git", "repo.list", `git_repo_list_[0-9a-f]{8}`},
		{"git", "hub_search", `git_hub_search_[0-9a-f]{8}`},
		{"git_hub", "search", `git_hub_search`},
		{"my files", "read", `my_files_read`},
		{"1pass", "read", `mcp_1pass_read`},
		{"get", "weather", `get_weather_[0-9a-f]{8}`},
		{"git", strings.Repeat("x", 128), `git_x{51}_[0-9a-f]{8}`},
	} {
		got := newNamer(c.server, servers, []string{"get_weather"}).name(c.tool)
		if !regexp.MustCompile("^" + c.want + "$").MatchString(got) {
			t.Errorf("%s, %s is called %s, want %s", c.server, c.tool, got, c.want)
		}
	}
}

func TestNamesAreValidAndDistinct(t *testing.T) {
	valid := regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`)
	words := rapid.SliceOfNDistinct(rapid.StringMatching(`(x{60})?[a1_.天]{1,4}`), 1, 8, rapid.ID)
	rapid.Check(t, func(t *rapid.T) {
		servers, remote, seen := words.Draw(t, "servers"), words.Draw(t, "tools"), map[string]bool{}
		for _, server := range servers {
			for _, tool := range remote {
				name := newNamer(server, servers, nil).name(tool)
				if !valid.MatchString(name) || seen[name] {
					t.Fatalf("%q is malformed or repeated", name)
				}
				seen[name] = true
			}
		}
	})
}
