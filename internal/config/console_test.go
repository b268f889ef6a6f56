package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func fileOf(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), DefaultFile)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestConsoleTakesItsTokenFromTheEnvironment(t *testing.T) {
	const token = "0123456789abcdef"
	path := fileOf(t, "console = { url = 'https://bobbin.example/', notice = ' Staging ' }\naccess.allow = ['user:api']")
	c, err := Load(path, func(name string) (string, bool) { return map[string]string{"BOBBIN_API_TOKEN": token}[name], true })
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
		"console.url = 'bobbin.example'":              "starts with http",
		"console.url = 'https://a:b@bobbin.example/'": "cannot hold a login",
	} {
		_, unset, err := Lint(fileOf(t, text), func(string) (string, bool) { return "", false })
		if err == nil && strings.Join(unset, " ") != want || err != nil && (len(want) < 5 || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s\ngave %q and %v, want %q", text, unset, err, want)
		}
	}
}
