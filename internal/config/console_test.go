package config

import (
	"slices"
	"strings"
	"testing"
)

func TestConsoleTakesItsTokenFromTheEnvironment(t *testing.T) {
	const token = "0123456789abcdef"
	path := write(t, "console = { url = 'https://bobbin.example/', notice = ' Staging ' }\naccess.allow = ['user:api']")
	c, err := Load(path, env{"BOBBIN_API_TOKEN": token}.lookup)
	if want := (Console{"127.0.0.1:8321", "https://bobbin.example", token, "Staging"}); err != nil || c.Console != want || !slices.Contains(c.Secrets, token) {
		t.Errorf("got %+v with secrets %q: %v", c.Console, c.Secrets, err)
	}
}

func TestLintChecksAllButUnsetVariables(t *testing.T) {
	for text, want := range map[string]string{ // the unset variables, or the error
		"slack = { bot_token = '${B}', app_token = '${A}' }":                            "A B",
		"[model]\nbase_url = '${U}'\nprotocol = '${P}'\n[[model.fallback]]\nname = 'b'": "P U",
		"model.base_url = 'https://api.openai.com/v1'\nembeddings.name = 'e'":           "",
		"tools.timeout = '${T}s'\nconsole.listen = ':${T}'\naccess.admins = ['${T}']":   "T",
		"discord.token = '${D}'\nagent.max_steps = 0":                                   "max_steps: must be at least 1",
		"agent.prompt = '${P}'":                       "is refused here",
		"tools.mcp.a.url = '${U}'":                    "allow: missing",
		"console.api_token = 'too-short'":             "at least 16 characters",
		"console.url = 'https://example.com/bobbin'":  "cannot have a path",
		"console.url = 'bobbin.example'":              "starts with http",
		"console.url = 'https://a:b@bobbin.example/'": "cannot hold a login",
	} {
		_, unset, err := Lint(write(t, text), env{}.lookup)
		if err == nil && strings.Join(unset, " ") != want || err != nil && (len(want) < 5 || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s\ngave %q and %v, want %q", text, unset, err, want)
		}
	}
}
