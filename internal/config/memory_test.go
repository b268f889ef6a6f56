package config

import (
	"path/filepath"
	"testing"

	"bobbin/internal/access"
)

const handbook = "[docs.handbook]\npath = 'handbook'\nallow = ['everyone']\n"

func TestTheSummaryModelInheritsOrIsLeftToTheThread(t *testing.T) {
	small := load(t, pricedModel, nil).Model.Model
	small.Name, small.InputPrice, small.CachedInputPrice, small.OutputPrice = "small", 0, 0, 0
	local := small
	local.BaseURL, local.APIKey = "http://local", ""
	for text, want := range map[string]Models{
		"":                          {},
		"[memory]\nmodel = ''":      {},
		"[memory]\nmodel = 'small'": {Model: small},
		"[memory.model]\nname = 'small'\nbase_url = 'http://local'\n[[memory.model.fallback]]": {Model: local, Fallbacks: []Model{local}},
	} {
		equal(t, load(t, pricedModel+text, nil).Memory.Model, want)
	}
}

func TestEmbeddingsGetTheModelsKeyOnlyAtItsEndpoint(t *testing.T) {
	for text, want := range map[string]Embeddings{
		"name = ''":                              {},
		"name = ' e '\ninput_price = 0.02":       {Name: "e", BaseURL: "http://first", APIKey: "first-key", InputPrice: 0.02},
		"name = 'e'\nbase_url = 'http://first/'": {Name: "e", BaseURL: "http://first", APIKey: "first-key"},
		"name = 'e'\nbase_url = 'http://other'":  {Name: "e", BaseURL: "http://other"},
		"name = 'e'\napi_key = 'Bearer own-key'": {Name: "e", BaseURL: "http://first", APIKey: "own-key"},
	} {
		equal(t, load(t, pricedModel+"[embeddings]\n"+text, nil).Embeddings, want)
	}
}

func TestDocumentsTakeTheirPromisedForm(t *testing.T) {
	path := write(t, handbook+`[docs."手册"]
path = "${WIKI}"
url = "https://wiki.example/zh"
extension = ".html"
allow = [42, "role:Staff"]
[profiles]
all = { channels = ["C01"] }
none = { channels = ["C02"], docs = [] }
one = { channels = ["C03"], docs = ["手册"] }`)
	wiki := t.TempDir()
	c, err := Load(path, env{"WIKI": wiki}.lookup)
	equal(t, err, nil)
	equal(t, c.Docs, map[string]Docs{
		"handbook": {Path: filepath.Join(filepath.Dir(path), "handbook"), Allow: access.List{access.Everyone}},
		"手册":       {Path: wiki, URL: "https://wiki.example/zh/", Extension: ".html", Allow: access.List{"user:42", "group:staff"}},
	})
	equal(t, c.Slack.Groups && c.Discord.Groups, true)
	equal(t, [][]string{c.Profiles["all"].Docs, c.Profiles["none"].Docs, c.Profiles["one"].Docs}, [][]string{nil, {}, {"手册"}})
}

func memoryMistakes() []mistake {
	const capped = "limits.daily_cost = 5\nmodel = {name = 'a', input_price = 1, output_price = 2}\n"
	return []mistake{
		{"memory.facts_per_place = -1", "1: memory.facts_per_place: must be at least 0"},
		{"memory.facts_per_place = 2001", "1: memory.facts_per_place: must be at most 2000"},
		{"memory.model.context_tokens = 1", "1: memory.model.context_tokens: must be at least"},
		{capped + "memory.model = 'b'", "3: memory.model.input_price: missing, so limits.daily_cost"},
		{capped + "embeddings.name = 'e'", "3: embeddings.input_price: missing, so limits.daily_cost"},
		{"[embeddings]\napi_key = 'hush'", "1: embeddings.name: missing"},
		{"embeddings = {name = 'e', input_price = -1}", "1: embeddings.input_price: must be from 0"},
		{"embeddings = {name = 'e', base_url = 'http://hush/v1/embeddings'}", "1: embeddings.base_url: remove /embeddings"},
		{"embeddings = {name = 'e', base_url = '" + openAIURL + "'}", "1: embeddings.api_key: OpenAI needs a key"},
		{"[docs]\npath = 'hush'", "2: docs.path: must be a table"},
		{"[docs.a]\nallow = []", "1: docs.a.path: missing"},
		{"[docs.a]\npath = 'hush'", "1: docs.a.allow: missing"},
		{"[docs.'..']\npath = 'hush'", `1: docs."..": a name for documents`},
		{"[docs.'']\npath = 'hush'", `1: docs."": a name for documents`},
		{handbook + "url = 'hush.example'", "4: docs.handbook.url: must be an address"},
		{handbook + "url = 'http://bob:hush@wiki'", "4: docs.handbook.url: answers show this address"},
		{handbook + "url = 'http://wiki/?page='", "4: docs.handbook.url: paths are added"},
		{handbook + "url = 'http://wiki'\nextension = 'html'", "5: docs.handbook.extension: must be an extension"},
		{handbook + "extension = '/'", "4: docs.handbook.extension: it shapes links"},
		{handbook + "[profiles.a]\nchannels = ['C01']\ndocs = ['hush']", "6: profiles.a.docs[1]: there are no such documents"},
	}
}
