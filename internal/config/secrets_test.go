package config

import (
	"slices"
	"testing"
)

func TestSecretsAreCredentialsAndNothingElse(t *testing.T) {
	variables := env{
		"OPAQUE": "Zq81xTr0", "HOOK_TOKEN": "abcdefg", "HOST": "shop.example", "LLM": "gemma4:27b",
		"TYPE": "application/json", "STAGE": "production", "JIRA_PROJECT_KEY": "PLATFORM",
		"HOME": "/home/ada", "PWD": "/srv/bot", "SLASHED": "/k7MDENG/bPxRfiCY",
		"WEBHOOK_URL": "http://hooks.example/services/T012AB3CD/kT4vR9xQm2LpZ7aBnW5cYd8E", "DEPLOYMENT": "gpt-4o-mini-2024-07-18",
	}
	const shop = tool + "url = 'http://shop'\n"
	for text, want := range map[string][]string{
		"model.api_key = 'sk-first'\n[[model.fallback]]\napi_key = 'sk-second'\n[[model.fallback]]": {"sk-first", "sk-second"},
		"slack = {bot_token = 'xoxb-1', app_token = 'xapp-1'}\ndiscord.token = 'Bot abc.def'":       {"abc.def", "xapp-1", "xoxb-1"},

		"tools.weather.api_key = 'meteo-${OPAQUE}'":                       {"Zq81xTr0", "meteo-Zq81xTr0"},
		"model.base_url = 'http://bob:p%40ssw0rd@host'":                   {"Ym9iOnBAc3N3MHJk", "p@ssw0rd"},
		"model.base_url = 'http://t0ken1@host'":                           {"dDBrZW4xOg==", "t0ken1"},
		"model.body = {api_key = 'in-body', prompt_cache_key = 'bobbin'}": {"in-body"},

		"memory.model.api_key = 'sk-memo'\nembeddings = {name = 'e', api_key = 'sk-embed'}": {"sk-embed", "sk-memo"},

		"tools.search.brave_key = 'BSA-123'":                                          {"BSA-123"},
		"[profiles.a]\nchannels = ['C01']\nmodel.api_key = 'sk-profile'":              {"sk-profile"},
		server + "env = {GITHUB_TOKEN = 'ghp_123', TOKEN_LIMIT = '25000'}":            {"ghp_123"},
		server + "env = {A = '${OPAQUE}', B = '${STAGE}', C = '${HOME}'}":             {"Zq81xTr0"},
		server + "env.AWS_SECRET = '${SLASHED}'":                                      {"/k7MDENG/bPxRfiCY"},
		"store.url = 'postgres://bob:p%40ssw0rd@db/b'":                                {"p@ssw0rd", "postgres://bob:p%40ssw0rd@db/b"},
		"store.url = 'postgres://postgres:postgres@db/b'":                             {"postgres://postgres:postgres@db/b"},
		server + "args = ['postgres://bob:p%40ssw0rd@db/shop']":                       {"Ym9iOnBAc3N3MHJk", "p@ssw0rd"},
		server + "args = ['--api-key', 'k-123', '--token=t-456', '${OPAQUE}']":        {"Zq81xTr0", "k-123", "t-456"},
		server + "args = ['--header', 'Authorization: Bearer t0ken']":                 {"Bearer t0ken", "t0ken"},
		server + "args = ['-y', '@acme/auth-server', 'stdio', '${HOME}/a', '${PWD}']": nil,
		server + "args = ['--no-auth', '--verbose', '--key', '/etc/a.pem']":           nil,

		"model.api_key = 'ollama'":                                          nil,
		"model.api_key = 'EMPTY'":                                           nil,
		"model.api_key = 'sk-no-key-required'":                              nil,
		"model.api_key = 'x'":                                               nil,
		"model = {base_url = 'http://${HOST}/v1', name = '${LLM}'}":         nil,
		shop + "headers.Authorization = 'Bearer t0ken'":                     {"Bearer t0ken", "t0ken"},
		shop + "headers.Authorization = 'Basic Ym9iOnBAc3N3MHJk'":           {"Basic Ym9iOnBAc3N3MHJk", "Ym9iOnBAc3N3MHJk", "p@ssw0rd"},
		shop + "headers.X-Api-Key = 'swordfish'":                            {"swordfish"},
		shop + "headers.Cookie = 'theme=light; sid=a1b2c3'":                 {"a1b2c3", "theme=light; sid=a1b2c3"},
		shop + "headers.X-Custom = 'v1 ${OPAQUE}'":                          {"Zq81xTr0"},
		shop + "headers.Authorization = 'Bearer ollama'":                    nil,
		shop + "headers = {Accept = '${TYPE}', X-Author = 'Alice Smith'}":   nil,
		shop + "headers = {A = '${TYPE}', B = '${HOST}', C = '${STAGE}'}":   nil,
		shop + "headers.X-Model = '${LLM}'":                                 nil,
		tool + "url = 'http://shop/?apiKey=a%2Bb123&keyword=weather'":       {"a%2Bb123", "a+b123"},
		tool + "url = 'http://shop/?c=${OPAQUE}&stage=${STAGE}'":            {"Zq81xTr0"},
		tool + "url = 'http://${HOST}/hooks/${HOOK_TOKEN}'":                 {"abcdefg"},
		tool + "url = '${WEBHOOK_URL}'":                                     {"kT4vR9xQm2LpZ7aBnW5cYd8E"},
		server + "args = ['${WEBHOOK_URL}']":                                {"http://hooks.example/services/T012AB3CD/kT4vR9xQm2LpZ7aBnW5cYd8E", "kT4vR9xQm2LpZ7aBnW5cYd8E"},
		tool + "url = 'http://shop/${DEPLOYMENT}/QuarterlyRevenueByRegion'": nil,
		tool + "url = 'http://shop/${JIRA_PROJECT_KEY}?max_tokens=100000'":  nil,
	} {
		if got := load(t, text, variables).Secrets; !slices.Equal(got, want) {
			t.Errorf("%s\n got %q\nwant %q", text, got, want)
		}
	}
}
