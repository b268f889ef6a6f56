package config

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"bobbin/internal/access"
)

type env map[string]string

func (e env) lookup(name string) (string, bool) {
	value, ok := e[name]
	return value, ok
}

// tool is the least that an HTTP tool needs besides its url, in three lines.
const tool = "[tools.http.orders]\ndescription = 'Finds orders.'\nallow = ['everyone']\n"

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "bot.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, text string, e env) Config {
	t.Helper()
	c, err := Load(write(t, text), e.lookup)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func contents(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

// withoutEmptyLists clears the lists for which [] means the same as leaving the key out.
func withoutEmptyLists(c Config) Config {
	for _, list := range []any{&c.Access.Admins, &c.Access.Deny, &c.Access.Guests, &c.Access.Channels, &c.Discord.Guilds, &c.Tools.Fetch.Domains} {
		if v := reflect.ValueOf(list).Elem(); v.Len() == 0 {
			v.SetZero()
		}
	}
	return c
}

func TestShippedFileIsExactlyTheDefaults(t *testing.T) {
	text := contents(t, "../../config.toml")
	var written Config
	if err := toml.Unmarshal([]byte(text), &written); err != nil {
		t.Fatal(err)
	}
	equal(t, withoutEmptyLists(written), Default())

	t.Chdir(filepath.Dir(write(t, text)))
	withFile, err := Load("bot.toml", env{}.lookup)
	equal(t, err, nil)
	without, err := Load("", env{}.lookup)
	equal(t, err, nil)
	want := Default()
	want.Model.BaseURL, want.Store.Path = ollamaURL, filepath.FromSlash(want.Store.Path)
	equal(t, withoutEmptyLists(withFile), want)
	equal(t, without, want)
}

func TestShippedExamplesLoad(t *testing.T) {
	text := regexp.MustCompile(`(?m)^# (\[|[a-z_.]+ = )`).ReplaceAllString(contents(t, "../../config.toml"), "$1")
	c, err := Load(writeBoth(t, text, `{"mcpServers": {}}`), env{"OPENROUTER_API_KEY": "sk-or-123", "SHOP_TOKEN": "shop-123"}.lookup)
	equal(t, err, nil)
	equal(t, len(c.Model.Fallbacks), 1)
	equal(t, len(c.Tools.HTTP), 1)
	equal(t, len(c.Tools.MCP), 1)
	equal(t, len(c.Docs), 1)
	equal(t, len(c.Profiles), 2)
	equal(t, len(c.Schedules.Jobs), 1)
}

func TestOnlyTheDefaultFileMayBeMissing(t *testing.T) {
	t.Chdir(t.TempDir())
	if _, err := Load("config.toml", env{}.lookup); err == nil || !strings.Contains(err.Error(), "config.toml: no such config file") {
		t.Errorf("a named file that is missing: %v", err)
	}
	if _, err := Load(".", env{}.lookup); err == nil {
		t.Error("a folder was taken for an empty file")
	}
	equal(t, os.WriteFile("config.toml", []byte("agent.max_steps = 3"), 0o600), nil)
	c, err := Load("", env{}.lookup)
	equal(t, err, nil)
	equal(t, c.Agent.MaxSteps, 3)
}

func TestModelIsChosenByFileThenEnvironment(t *testing.T) {
	all := env{"OPENAI_BASE_URL": "http://env/v1/", "OPENAI_API_KEY": "env-key\n", "MODEL": "env-model"}
	for _, c := range []struct {
		text string
		env  env
		want [3]string
	}{
		{"", nil, [3]string{ollamaURL, "", ""}},
		{"", env{"OPENAI_BASE_URL": "", "OPENAI_API_KEY": " "}, [3]string{ollamaURL, "", ""}},
		{"", env{"OPENAI_API_KEY": "sk-1"}, [3]string{openAIURL, "sk-1", "gpt-6-luna"}},
		{"model = {base_url = 'https://api.openai.com/v1/', api_key = 'Bearer sk-1'}", nil, [3]string{openAIURL, "sk-1", "gpt-6-luna"}},
		{"model = {base_url = '', api_key = '', name = ''}", all, [3]string{"http://env/v1", "env-key", "env-model"}},
		{"model = {base_url = 'http://file', api_key = 'k', name = 'n'}", all, [3]string{"http://file", "k", "n"}},
	} {
		m := load(t, c.text, c.env).Model
		equal(t, [3]string{m.BaseURL, m.APIKey, m.Name}, c.want)
	}
}

func TestFallbackInheritsButKeepsCredentialsAtTheirEndpoint(t *testing.T) {
	c := load(t, `[model]
base_url = "http://first/v1"
name = "big"
protocol = "text"
api = "chat"
context_tokens = 9000
headers.X-Key = "header-key"
body.top_k = 3
[[model.fallback]]
base_url = "http://first/v1/"
[[model.fallback]]
name = "small"
body = {}
[[model.fallback]]
base_url = "http://first/v2"
silence_timeout = "1s"
[[model.fallback]]
base_url = "http://second"
[model.fallback.headers]
X-Own = "own"
`, env{"OPENAI_API_KEY": "first-key"})
	same, small, otherPath := c.Model.Model, c.Model.Model, c.Model.Model
	small.Name, small.Body = "small", map[string]any{}
	otherPath.APIKey, otherPath.Name, otherPath.Headers, otherPath.Body = "", "", nil, nil
	otherHost := otherPath
	otherPath.BaseURL, otherPath.SilenceTimeout = "http://first/v2", Duration{time.Second}
	otherHost.BaseURL, otherHost.Headers = "http://second", map[string]string{"X-Own": "own"}
	equal(t, c.Model.Fallbacks, []Model{same, small, otherPath, otherHost})
}

func TestValuesTakeTheirPromisedForm(t *testing.T) {
	c := load(t, `slack.api_url = "http://slack/api"
discord.api_url = "http://discord/"
agent.catch_up = 0
access.admins = ["U012AB3CD", "user:1234"]
console.listen = ""
log.level = "DEBUG"
tools.weather = { api_key = "meteo-key", forecast_url = "http://own/forecast" }
`+tool+`method = "get"
url = "http://shop/{id}?id=fixed"
parameters = { id = { type = "integer" }, note = {} }
`, env{"SLACK_BOT_TOKEN": " xoxb-1\r\n", "SLACK_APP_TOKEN": "xapp-1", "DISCORD_BOT_TOKEN": "Bot abc.def "})
	equal(t, c.Slack, Slack{BotToken: "xoxb-1", AppToken: "xapp-1", APIURL: "http://slack/api/"})
	equal(t, c.Discord, Discord{Token: "abc.def", APIURL: "http://discord"})
	equal(t, c.Agent.CatchUp, Duration{})
	equal(t, c.Access.Admins, access.List{"user:U012AB3CD", "user:1234"})
	equal(t, c.Console.Listen, "")
	equal(t, c.Log.Level, "debug")
	equal(t, c.Tools.Weather, Weather{customerGeocodingURL, "http://own/forecast", "meteo-key"})
	equal(t, c.Tools.HTTP["orders"], HTTPTool{
		Description: "Finds orders.", Method: "GET", URL: "http://shop/{id}?id=fixed", Allow: access.List{access.Everyone},
		Parameters: map[string]Parameter{"id": {Type: "integer", Required: true}, "note": {Type: "string"}},
	})
	equal(t, load(t, "tools.weather.api_key = 'k'", nil).Tools.Weather.ForecastURL, customerForecastURL)
}

func TestWebToolsTakeTheirPromisedForm(t *testing.T) {
	c := load(t, `tools.fetch.domains = [" Example.COM.", "*.wiki.example"]
tools.search.searxng_url = "http://searx/"
`+tool+"url = 'http://shop'\nmethod = 'patch'\napprovers = ['Asker', 'role:Ops']", nil)
	equal(t, c.Tools.Fetch.Domains, []string{"example.com", "wiki.example"})
	equal(t, c.Tools.Search, Search{SearXNGURL: "http://searx", BraveURL: braveURL})
	equal(t, c.Tools.HTTP["orders"].Method, "PATCH")
	equal(t, c.Tools.HTTP["orders"].Approvers, access.List{access.Asker, "group:ops"})
}

func TestPeopleAndPlacesTakeTheirPromisedForm(t *testing.T) {
	c := load(t, `slack.approvals_channel = " C012AB3CD"
discord = { guilds = [175928847299117063, "2"], approvals_channel = 18446744073709551615 }
[access]
allow = ["group:@On-Call", "group:S012AB3CD"]
deny = [175928847299117063]
guests = ["everyone"]
channels = ["Direct", "CABCDEFGH", 42]`, nil)
	equal(t, c.Slack.ApprovalsChannel, "C012AB3CD")
	equal(t, c.Discord.Guilds, []string{"175928847299117063", "2"})
	equal(t, c.Discord.ApprovalsChannel, "18446744073709551615")
	equal(t, c.Access, Access{
		Allow: access.List{"group:on-call", "group:S012AB3CD"}, Deny: access.List{"user:175928847299117063"},
		Guests: access.List{access.Everyone}, Channels: access.Places{access.Direct, "CABCDEFGH", "42"},
	})
	equal(t, load(t, "access.allow = []", nil).Access.Allow, access.List{})
}

func TestGroupsAreLookedUpOnlyIfAListNamesOne(t *testing.T) {
	for text, want := range map[string]bool{
		"access.admins = ['U012']":                                              false,
		"access.deny = ['role:muted']":                                          true,
		server + "approvers = ['group:ops']":                                    true,
		tool + "url = 'http://shop'\nmethod = 'PUT'\napprovers = ['group:ops']": true,
	} {
		c := load(t, text, nil)
		equal(t, [2]bool{c.Slack.Groups, c.Discord.Groups}, [2]bool{want, want})
	}
}

func TestStorePathStartsAtTheConfigFile(t *testing.T) {
	path := write(t, "")
	c, err := Load(path, env{}.lookup)
	equal(t, err, nil)
	equal(t, c.Store.Path, filepath.Join(filepath.Dir(path), "data", "bot.db"))
	equal(t, load(t, "store.path = '${DB}'", env{"DB": path}).Store.Path, path)
}

func TestVariablesFillAnyString(t *testing.T) {
	c := load(t, `# ${IN_A_COMMENT}
agent.prompt = "Costs $5, and $${THIS} is literal."
access.admins = ["${ADMIN}"]
tools.timeout = "${N}s"
model.body.stop = [{ a = '${N}${EMPTY}-${NESTED}' }]
`, env{"ADMIN": "U012", "N": "7", "EMPTY": "", "NESTED": "${N}"})
	equal(t, c.Agent.Prompt, "Costs $5, and ${THIS} is literal.")
	equal(t, c.Access.Admins, access.List{"user:U012"})
	equal(t, c.Tools.Timeout, Duration{7 * time.Second})
	equal(t, c.Model.Body, map[string]any{"stop": []any{map[string]any{"a": "7-${N}"}}})
}

func TestAVariableArrivesAsItIsAndStaysInItsString(t *testing.T) {
	path := write(t, "model.body.user = '''\n${V}'''\n")
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.OneOf(rapid.String(), rapid.StringMatching(`["'\\\n\r\x7f =a#]*`)).Draw(t, "value")
		c, err := Load(path, env{"V": value}.lookup)
		if err != nil || !reflect.DeepEqual(c.Model.Body, map[string]any{"user": value}) {
			t.Fatalf("got %q, %v", c.Model.Body, err)
		}
	})
}

func TestFilesFromWindowsEditorsLoad(t *testing.T) {
	const text = "\ufeff[agent]\r\nprompt = \"\"\"\r\n你好\r\nthere\"\"\" # note\r\n"
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(text)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String(text)
	for _, saved := range []string{text, little, big} {
		equal(t, load(t, saved, nil).Agent.Prompt, "你好\nthere")
	}
}

func FuzzAnyFileLoadsOrGetsOneLine(f *testing.F) {
	f.Add(contents(f, "../../config.toml"))
	for _, m := range mistakes() {
		f.Add(m.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		path := write(t, text)
		if _, err := Load(path, env{"V": "\"\n"}.lookup); err != nil && (strings.Contains(err.Error(), "\n") || !strings.Contains(err.Error(), path)) {
			t.Errorf("the message is %q", err)
		}
	})
}
