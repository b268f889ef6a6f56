package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"bobbin/internal/control"
	"bobbin/internal/sim"
	"bobbin/internal/sim/discordsim"
	"bobbin/internal/sim/modelsim"
	"bobbin/internal/sim/slacksim"
	"bobbin/memory/bolt"
)

// patient is a bot whose model calls the tool that it is told to.
func patient(t *testing.T, platform string) *bot {
	b := newBot(t, platform)
	b.model.Script(callThenEcho(call("calc", `{"expression":"1234*5678"}`)))
	return b
}

// diagnose runs doctor, which must print a line that matches each pattern and fail only if one says so.
func (b *bot) diagnose(patterns ...string) string {
	b.t.Helper()
	status, stdout, stderr := b.command(b.t.Context(), "", "doctor")
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)^" + pattern).MatchString(stdout) {
			b.t.Errorf("no line matches %q in\n%s", pattern, stdout)
		}
	}
	if (status == 1) != strings.Contains(strings.Join(patterns, ""), "FAIL") {
		b.t.Errorf("status %d after\n%s%s", status, stdout, stderr)
	}
	lacks(b.t, stdout+stderr, apiKey, "\x1b")
	return stdout
}

func (b *bot) serve(handler http.Handler) *httptest.Server {
	server := httptest.NewServer(handler)
	b.t.Cleanup(server.Close)
	return server
}

func (b *bot) deadAddress() string {
	server := b.serve(nil)
	server.Close()
	return server.URL
}

// modelWith returns the address of the model with one page added or replaced.
func (b *bot) modelWith(path, page string) string {
	target, err := url.Parse(strings.TrimSuffix(b.model.URL(), "/v1"))
	sim.Must(b.t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = &http.Transport{DisableKeepAlives: true}
	mux := http.NewServeMux()
	mux.Handle("/", proxy)
	mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, page) })
	return b.serve(mux).URL + "/v1"
}

// addMCP declares a server with one tool.
func (b *bot) addMCP(readOnly bool) {
	server := sdk.NewServer(&sdk.Implementation{Name: "wiki"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "page", Annotations: &sdk.ToolAnnotations{ReadOnlyHint: readOnly}},
		func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
			b.t.Error("doctor called a tool")
			return nil, nil, nil
		})
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: true})
	b.tables["tools.mcp.wiki"] = fmt.Sprintf("url = %q\nallow = []", b.serve(handler).URL)
}

func (b *bot) put(name, text string) {
	path := filepath.Join(b.dir, name)
	sim.Must(b.t, os.MkdirAll(filepath.Dir(path), 0o700))
	sim.Must(b.t, os.WriteFile(path, []byte(text), 0o600))
}

func (b *bot) addFolder(file string) {
	b.put("pages/"+file, "# Leave\n\nAsk first.")
	b.tables["docs.handbook"] = "path = 'pages'\nallow = []"
}

func TestDoctorPassesASoundSetUpAndLeavesNoTrace(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.model.Script(callThenEcho(call("calc", `{"expression":"1"}`)))
		b.addMCP(true)
		b.addFolder("leave.md")
		b.tables["embeddings"] = "name = 'e'"
		b.tables["console"] = "listen = '127.0.0.1:0'"
		b.tables["profiles.same"] = fmt.Sprintf("channels = [%q, 'direct']", b.ChannelID(1))
		b.diagnose("ok +config", "ok +store: .*will be made", "ok +console", "ok +(Slack|Discord) channel", `ok +model: sim answers.*spent \d+ tokens`,
			"ok +model streaming", "ok +model tools", "warn +model window: unknown", "ok +embeddings", "ok +docs.handbook: 1 page ", "ok +tools.mcp.wiki: .*1 tool ")
		b.expectRequests(2)
		if left, _ := os.ReadDir(b.dir); len(left) != 2 || len(b.visible()) > 0 || len(b.model.Embeddings.Texts()) != 1 {
			t.Errorf("it left %v, posted %v and embedded %q", left, b.visible(), b.model.Embeddings.Texts())
		}
	})
}

func TestDoctorAllowsForTheRunningBot(t *testing.T) {
	t.Parallel()
	b := patient(t, "slack")
	b.start()
	b.tables["console"] = fmt.Sprintf("listen = %q", b.serve(nil).Listener.Addr())
	b.diagnose("ok +store: the running bot", "ok +console", "ok +Slack consumers: only the running bot")

	other := newBot(t, "")
	other.Platform, other.tables["slack"] = b.Platform, b.Config()
	other.model.Script(callThenEcho(call("calc", "{}")))
	other.diagnose("FAIL +Slack consumers: .*app of its own")
	other.start()
	other.await("the second bot to connect", func() bool { return other.logged("other connections") })
	b.diagnose("FAIL +Slack consumers: .*app of its own")
}

func TestDoctorFailsAStoreThatTheRunningBotCannotWriteTo(t *testing.T) {
	t.Parallel()
	b := patient(t, "")
	var w wiring
	w.config.Store.Path = b.storePath()
	sim.Must(t, os.MkdirAll(filepath.Dir(b.storePath()), 0o700))
	defer w.serveControl(t.Context(), control.Handlers{
		writeHandler: func(context.Context, string, io.Writer) error { return syscall.ENOSPC },
	})()
	lacks(t, b.diagnose("FAIL +store: the running bot cannot write.*no space"), "ok    store")
}

type fault struct {
	spoil func(*bot)
	want  string
}

func diagnoseEach(t *testing.T, platform string, faults map[string]fault) {
	t.Parallel()
	for name, f := range faults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := patient(t, platform)
			f.spoil(b)
			b.diagnose(f.want)
		})
	}
}

func setting(table, lines string) func(*bot) { return func(b *bot) { b.tables[table] += "\n" + lines } }

func spoilToken(key string) func(*bot) {
	return func(b *bot) {
		b.tables[b.Name()] = regexp.MustCompile(`(?m)^(`+key+` = ".*)"`).ReplaceAllString(b.Config(), `${1}wrong"`)
	}
}

func TestDoctorFindsFaultsOfTheHost(t *testing.T) {
	diagnoseEach(t, "", map[string]fault{
		"a mistyped key":        {setting("agent", "max_step = 3"), `FAIL +config: .*:\d+: .*max_steps`},
		"an unset variable":     {setting("discord", "token = '${UNSET}'"), "FAIL +config: .*UNSET is not set"},
		"no platform":           {func(*bot) {}, "warn +platforms: .*SLACK_BOT_TOKEN"},
		"a file for the folder": {func(b *bot) { b.put("data", "") }, "FAIL +store: .*store.path"},
		"a damaged store":       {func(b *bot) { b.put("data/bot.db", strings.Repeat("junk", 9000)) }, "FAIL +store: .*backup"},
		"a stranger's lock": {func(b *bot) {
			store, err := bolt.Open(b.storePath())
			sim.Must(b.t, err)
			b.t.Cleanup(func() { sim.Must(b.t, store.Close()) })
		}, "FAIL +store: .*in use"},
		"a taken address": {func(b *bot) { b.tables["console"] = fmt.Sprintf("listen = %q", b.serve(nil).Listener.Addr()) }, "FAIL +console: .*console.listen"},
		"no documents":    {setting("docs.handbook", "path = 'absent'\nallow = []"), "FAIL +docs.handbook: .*correct path"},
		"an empty folder": {func(b *bot) { b.addFolder("logo.png") }, "warn +docs.handbook: it holds no"},
		"a skipped file":  {func(b *bot) { b.addFolder("leave.docx") }, "warn +docs.handbook: .*leave.docx.*save it as"},
		"no MCP command":  {setting("tools.mcp.wiki", "command = './absent'\nallow = []"), "FAIL +tools.mcp.wiki: .*;"},
		"no MCP server":   {func(b *bot) { b.tables["tools.mcp.wiki"] = fmt.Sprintf("url = %q\nallow = []", b.deadAddress()) }, "FAIL +tools.mcp.wiki: .*;"},
		"only MCP writes": {func(b *bot) { b.addMCP(false) }, "warn +tools.mcp.wiki: .*approvers"},
	})
}

func TestDoctorFindsFaultsOfModels(t *testing.T) {
	always := func(reply modelsim.Reply) func(*bot) { return func(b *bot) { b.model.Script(modelsim.InTurn(reply)) } }
	dead := func(table string) func(*bot) {
		return func(b *bot) { b.tables[table] += fmt.Sprintf("\nbase_url = %q", b.deadAddress()) }
	}
	states := func(path, page string) func(*bot) {
		return func(b *bot) { b.tables["model"] = fmt.Sprintf("name = 'sim'\nbase_url = %q", b.modelWith(path, page)) }
	}
	diagnoseEach(t, "", map[string]fault{
		"no server":   {func(b *bot) { b.tables["model"] = ""; dead("model")(b) }, "FAIL +model: .*server is running"},
		"a wrong key": {always(modelsim.Failure(401, "invalid_api_key", "Wrong\n\x1b[2Jkey "+apiKey)), "FAIL +model: .*api_key"},
		"no credit":   {always(modelsim.Failure(429, "insufficient_quota", "Pay")), "FAIL +model: .*add credit"},
		"silence": {func(b *bot) {
			b.model.Script(hang)
			b.tables["model"] += "first_token_timeout = '50ms'"
		}, "FAIL +model: .*first_token_timeout"},
		"tools ignored": {always(modelsim.Reply{Text: "7006652"}), `FAIL +model tools: .*protocol = "text"`},
		"tools refused": {func(b *bot) {
			b.model.Script(modelsim.InTurn(modelsim.Failure(400, "bad", "sim does not support tools"), modelsim.Reply{Text: "Hi."}))
		}, `FAIL +model tools: .*does not support tools.*protocol = "text"`},
		"results refused": {func(b *bot) {
			b.model.Script(modelsim.InTurn(modelsim.Reply{Calls: []modelsim.Call{call("calc", "{}")}}, modelsim.Failure(400, "bad", "roles must alternate")))
		}, `FAIL +model tools: .*roles must alternate`},
		"the text protocol": {func(b *bot) {
			always(modelsim.Reply{Calls: []modelsim.Call{call("calc", "{}")}}.InTextProtocol())(b)
			b.tables["model"] += "protocol = 'text'"
		}, "ok +model tools: .*text protocol"},
		"no streaming": {always(modelsim.Reply{Status: 200, Body: `{"choices":[{"finish_reason":"tool_calls","message":` +
			`{"tool_calls":[{"id":"c1","function":{"name":"calc","arguments":"{}"}}]}}]}`}), "warn +model streaming: .*turn on"},
		"a fallback":   {func(b *bot) { b.tables["model"] += fmt.Sprintf("fallback = [{ base_url = %q }]", b.deadAddress()) }, `FAIL +model.fallback\[1\]: `},
		"a summariser": {dead("memory.model"), "FAIL +memory.model: "},
		"a profile":    {func(b *bot) { b.tables["profiles.p"] = "channels = ['direct']"; dead("profiles.p.model")(b) }, "FAIL +profiles.p.model: "},
		"embeddings":   {func(b *bot) { b.tables["embeddings"] = "name = 'e'"; dead("embeddings")(b) }, `FAIL +embeddings: .*\[embeddings\]`},

		"llama.cpp's window": {states("/v1/models", `{"data":[{"id":"a.gguf","meta":{"n_ctx":2048,"n_ctx_train":99999}}]}`),
			"FAIL +model window: 2048 .*context_tokens = 1536 and max_output_tokens = 512"},
		"vLLM's window":       {states("/v1/models", `{"data":[{"id":"sim","max_model_len":32768}]}`), "warn +model window: 32768 .*context_tokens = 24576"},
		"OpenRouter's window": {states("/v1/models", `{"data":[{"id":"a","context_length":9},{"id":"sim","context_length":200000}]}`), "ok +model window: 200000"},
		"Ollama's window":     {states("/api/ps", `{"models":[{"name":"sim:latest","context_length":4096}]}`), "FAIL +model window: 4096 .*OLLAMA_CONTEXT_LENGTH=40192"},
	})
}

func TestDoctorFindsFaultsOfSlack(t *testing.T) {
	on := func(spoil func(*slacksim.Server)) func(*bot) {
		return func(b *bot) { spoil(b.Platform.(*slacksim.Server)) }
	}
	diagnoseEach(t, "slack", map[string]fault{
		"the bot token":  {spoilToken("bot_token"), "FAIL +Slack bot token: .*SLACK_BOT_TOKEN"},
		"the app token":  {spoilToken("app_token"), "FAIL +Slack app token: .*SLACK_APP_TOKEN"},
		"a scope":        {on(func(s *slacksim.Server) { s.Withhold("chat:write") }), "FAIL +Slack scopes: .*chat:write.*reinstall"},
		"no Socket Mode": {on(func(s *slacksim.Server) { s.TurnAway("link_disabled") }), "FAIL +Slack Socket Mode: .*switch on"},
		"a channel":      {setting("access", "channels = ['C0ABSENT0']"), "FAIL +Slack channel: .*C0ABSENT0"},
		"no approvals":   {func(b *bot) { b.addWrite("deploy", "group:on-call") }, "warn +approvals: .*tools.http.deploy.*slack.approvals_channel"},
	})
}

func TestDoctorFindsFaultsOfDiscord(t *testing.T) {
	diagnoseEach(t, "discord", map[string]fault{
		"the token": {spoilToken("token"), "FAIL +Discord token: "},
		"the intent": {func(b *bot) {
			b.Platform.(*discordsim.Server).Set(func(s *discordsim.Settings) { s.ContentFlag, s.ContentIntent = false, false })
		}, "warn +Discord intents: .*Message Content"},
		"a permission": {func(b *bot) {
			b.Platform.(*discordsim.Server).Deny(1, discordsim.View)
			b.tables["profiles.p"] = fmt.Sprintf("channels = [%q]", b.ChannelID(1))
		}, "FAIL +Discord channel: .*View Channel"},
	})
}

func TestOfflineDoctorChecksOnlyTheConfig(t *testing.T) {
	t.Parallel()
	b := patient(t, "")
	b.put("data", "not a folder")
	b.tables["slack"] = "bot_token = '${BOT}'\napp_token = '${APP}'"
	status, stdout, _ := b.command(t.Context(), "", "doctor", "--offline")
	if contains(t, stdout, "APP, BOT"); status != 0 {
		t.Errorf("status %d after %s", status, stdout)
	}
	b.tables["agent"] = "max_steps = 0"
	status, stdout, _ = b.command(t.Context(), "", "doctor", "--offline")
	if contains(t, stdout, "max_steps"); status != 1 {
		t.Errorf("status %d after %s", status, stdout)
	}
	b.expectRequests(0)
}
