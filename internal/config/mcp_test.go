package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"bobbin/internal/access"
)

const (
	// server is the least that an MCP server needs, in three lines.
	server = "[tools.mcp.a]\ncommand = 'a'\nallow = ['everyone']\n"
	// fileTable names the file that writeBoth writes, in four lines.
	fileTable = "[tools.mcp_file]\npath = 'mcp.json'\nallow = ['everyone']\napprovers = ['asker']\n"
)

// writeBoth writes a config with mcp.json beside it, and returns the config's path.
func writeBoth(t *testing.T, text, servers string) string {
	t.Helper()
	path := write(t, text)
	equal(t, os.WriteFile(filepath.Join(filepath.Dir(path), "mcp.json"), []byte(servers), 0o600), nil)
	return path
}

func TestAServerStartsInTheConfigsFolder(t *testing.T) {
	path := write(t, server+"[tools.mcp.'Acme Wiki 2.0']\ncommand = './My Tools/wiki'\ndir = 'wiki'\ntools = []\nallow = []")
	c, err := Load(path, env{}.lookup)
	equal(t, err, nil)
	equal(t, c.Tools.MCP, map[string]MCPServer{
		"a":             {Command: "a", Dir: filepath.Dir(path), Allow: access.List{access.Everyone}},
		"Acme Wiki 2.0": {Command: "./My Tools/wiki", Dir: filepath.Join(filepath.Dir(path), "wiki"), Tools: []string{}, Allow: access.List{}},
	})
}

func TestOtherClientsSpellingsLoad(t *testing.T) {
	remote := MCPServer{URL: "http://a/mcp"}
	for text, want := range map[string]MCPServer{
		`{"url": "http://a/mcp", "env": {"A": "${UNSET}"}, "autoApprove": [], "headers": null}`: remote,
		`{"url": "http://a/mcp", "disabledTools": [ ], "tools": ["*"]}`:                         remote,

		`{"type": "http", "url": "http://${HOST}/mcp", "command": "b"}`:      remote,
		`{"type": "streamable-http", "url": "http://${env:HOST}/mcp"}`:       remote,
		`{"type": "streamableHttp", "url": "${UNSET:-http://a}/mcp"}`:        remote,
		`{"serverUrl": "http://${HOST:-b}/${EMPTY:-mcp}", "disabled":false}`: remote,
		`{"url": "http://a", "headers": {"X-A": " 1"}}`:                      {URL: "http://a", Headers: map[string]string{"X-A": "1"}},

		`{"type": "stdio", "command": "a", "args": ["${1}", 80, ""], "env": {"DEBUG": true}, "cwd": "sub"}`: {
			Command: "a", Args: []string{"${1}", "80", ""}, Env: map[string]string{"DEBUG": "true"}, Dir: "sub",
		},
	} {
		for _, opening := range []string{`{"mcpServers":`, "\ufeff{\r\n\"inputs\": [],\r\n\"servers\":"} {
			t.Chdir(filepath.Dir(writeBoth(t, fileTable, opening+`{"@acme/服务 1": `+text+"}}")))
			c, err := Load("bot.toml", env{"HOST": "a", "EMPTY": ""}.lookup)
			equal(t, err, nil)
			want.Allow, want.Approvers = access.List{access.Everyone}, access.List{access.Asker}
			equal(t, c.Tools.MCP, map[string]MCPServer{"@acme/服务 1": want})
		}
	}
}

func TestATableAdjustsOrReplacesAServerOfTheFile(t *testing.T) {
	c, err := Load(writeBoth(t, fileTable+`[tools.mcp]
narrow = { allow = ["role:Ops"], tools = ["get_*"], timeout = "1m" }
reader = { approvers = [] }
old = { url = "http://new", allow = [] }
off = { tools = [] }`, `{"mcpServers": {
		"narrow": {"url": "http://narrow", "disabledTools": ["drop"], "headers": {"Authorization": "Bearer ${T}"}},
		"reader": {"url": "http://reader"},
		"old": {"type": "sse", "url": "http://old"},
		"off": {"disabled": true, "command": "${UNSET}"},
		"also off": {"enabled": false, "type": "sse"}}}`), env{"T": "t0ken"}.lookup)
	equal(t, err, nil)
	equal(t, c.Tools.MCP, map[string]MCPServer{
		"narrow": {
			URL: "http://narrow", Headers: map[string]string{"Authorization": "Bearer t0ken"}, Tools: []string{"get_*"},
			Timeout: Duration{time.Minute}, Allow: access.List{"group:ops"}, Approvers: access.List{access.Asker},
		},
		"reader": {URL: "http://reader", Allow: access.List{access.Everyone}, Approvers: access.List{}},
		"old":    {URL: "http://new", Allow: access.List{}},
	})
	equal(t, c.Secrets, []string{"Bearer t0ken", "t0ken"})

	_, err = Load(writeBoth(t, fileTable+"[tools.mcp.a]\nargs = []", `{"servers": {"a": {"command": "a"}}}`), env{}.lookup)
	if err == nil || !strings.Contains(err.Error(), "bot.toml:6: tools.mcp.a.args: the file in [tools.mcp_file] says how") {
		t.Errorf("got %v", err)
	}
}

func TestTheFilesCredentialsAreSecrets(t *testing.T) {
	c, err := Load(writeBoth(t, fileTable, `{"mcpServers": {
		"a": {"command": "a", "args": ["${A}"], "env": {"API_KEY": "written-1"}},
		"b": {"serverUrl": "http://b/?c=${B}"}}}`), env{"A": "Arg-2", "B": "Query-3"}.lookup)
	equal(t, err, nil)
	equal(t, c.Secrets, []string{"Arg-2", "Query-3", "written-1"})
}

func jsonMistakes() []mistake {
	one := func(fields string) string { return "\n{\"mcpServers\": {\n\"a\": {\n" + fields + "\n}}}" }
	return []mistake{
		{"", "1: the file ends too soon"},
		{"\xff{}", " the file is not UTF-8"},
		{"```json\n{}\n```", "1: a Markdown code fence"},
		{"[]", "1: must be an object"},
		{`{"a": {"command": "hush"}}`, "1: no servers"},
		{`{"servers": []}`, "1: servers: must be an object"},
		{one("// hush"), "4: JSON has no comments"},
		{one(`"command": "hush",`), "4: JSON allows no comma"},
		{one(`"command": "hush`), "4: a quote is not closed"},
		{one(`"command": “hush”`), "4: not JSON"},
		{one(`"command": "C:\Users\hush"`), "4: a backslash starts an escape"},
		{one(`"command": "C:\tools\node"`), "4: mcpServers.a.command: holds a control character"},
		{one(`"command": ["hush"]`), "4: mcpServers.a.command: must be text"},
		{one(""), `3: mcpServers.a: add the "command"`},
		{one(`"command": "a", "url": "http://a"`), "4: mcpServers.a.url: a server has a command or a url"},
		{one(`"type": "http"`), "3: mcpServers.a.url: missing"},
		{one(`"type": "stdio", "url": "http://a"`), "3: mcpServers.a.command: missing"},
		{one(`"type": "sse", "url": "http://a"`), "4: mcpServers.a.type: the old SSE transport"},
		{one(`"type": "ws"`), "4: mcpServers.a.type: must be"},
		{one(`"command": "a", "disabledTools": ["hush"]`), `4: mcpServers.a.disabledTools: the bot does not read this list`},
		{one(`"url": "http://a", "includeTools": []`), `4: mcpServers.a.includeTools: the bot does not read this list`},
		{one(`"disabled": "hush"`), "4: mcpServers.a.disabled: must be true or false"},
		{one(`"serverUrl": "hush"`), "4: mcpServers.a.serverUrl: must be an address"},
		{one(`"command": "a", "args": "hush"`), "4: mcpServers.a.args: must be a list"},
		{one("\"command\": \"a\", \"args\": [1,\n\"${UNSET}\"]"), "5: mcpServers.a.args[2]: the environment variable UNSET is not set"},
		{one(`"command": "a", "env": {"K": "${input:key}"}`), "4: mcpServers.a.env.K: the bot cannot ask"},
		{one(`"command": "a", "args": [` + strings.Repeat("1,", maxEntries) + "1]"), "4: the file has over 10000 keys"},
	}
}

func TestAMistakeInTheFileGetsItsLineKeyAndFixButNoValue(t *testing.T) {
	for _, m := range jsonMistakes() {
		_, err := Load(writeBoth(t, fileTable, m.text), env{}.lookup)
		if err == nil || !strings.Contains(err.Error(), "mcp.json:"+m.want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%.200q\n got %v\nwant %s", m.text, err, m.want)
		}
	}
}

func FuzzAnyServersFileLoadsOrGetsOneLine(f *testing.F) {
	for _, m := range jsonMistakes() {
		f.Add(m.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := Load(writeBoth(t, fileTable, text), env{}.lookup); err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("the message is %q", err)
		}
	})
}
