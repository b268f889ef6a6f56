package config

import (
	"testing"

	"bobbin/internal/access"
)

const pricedModel = `[model]
base_url = "http://first"
api_key = "first-key"
name = "big"
vision = false
input_price = 2
cached_input_price = 0.5
output_price = 8
`

func TestPricesAreInheritedOnlyByTheSameModel(t *testing.T) {
	for fallback, want := range map[string][3]float64{
		"":                                  {2, 0.5, 8},
		"name = 'big'\noutput_price = 0":    {2, 0.5, 0},
		"input_price = 3":                   {3, 3, 8},
		"name = 'small'":                    {},
		"name = 'small'\ninput_price = 1":   {1, 1, 0},
		"base_url = 'http://b'\nname='big'": {},
	} {
		m := load(t, pricedModel+"[[model.fallback]]\n"+fallback, nil).Model.Fallbacks[0]
		equal(t, [3]float64{m.InputPrice, m.CachedInputPrice, m.OutputPrice}, want)
	}
}

func TestACostLimitAcceptsFreeAndInheritedPrices(t *testing.T) {
	c := load(t, "limits.daily_cost = 5\n"+pricedModel+`[[model.fallback]]
[[model.fallback]]
base_url = "http://local"
input_price = 0
output_price = 0.0`, nil)
	equal(t, c.Limits.DailyCost, 5)
}

func TestAProfileTakesWhatItLeavesUnsetFromTheRest(t *testing.T) {
	c := load(t, "agent = {prompt = 'Be brief.', thinking = 'calls'}\n"+pricedModel+`[[model.fallback]]
name = "spare"
[profiles]
bare = { channels = ["direct"] }
own = { channels = [42], prompt = "Be kind.", thinking = "None", tools = [], model = "" }`, nil)
	equal(t, c.Profiles, map[string]Profile{
		"bare": {Channels: access.Places{access.Direct}, Prompt: "Be brief.", Thinking: ShowCalls, Model: c.Model},
		"own":  {Channels: access.Places{"42"}, Prompt: "Be kind.", Thinking: ShowNone, Model: c.Model, Tools: []string{}},
	})
}

func TestAProfilesModelInheritsAsAFallbackDoesAndHasItsOwnFallbacks(t *testing.T) {
	c := load(t, pricedModel+`[[model.fallback]]
name = "spare"
[profiles.short]
channels = ["C01"]
model = "${SMALL}"
[profiles.dotted]
channels = ["C02"]
model.name = "small"
[profiles.local]
channels = ["C03"]
[profiles.local.model]
base_url = "http://local"
vision = true
[[profiles.local.model.fallback]]
name = "tiny"`, env{"SMALL": "small"})
	small := c.Model.Model
	small.Name, small.InputPrice, small.CachedInputPrice, small.OutputPrice = "small", 0, 0, 0
	local := small
	local.BaseURL, local.APIKey, local.Name, local.Vision = "http://local", "", "", true
	tiny := local
	tiny.Name = "tiny"
	equal(t, c.Profiles["short"].Model, Models{Model: small})
	equal(t, c.Profiles["dotted"].Model, Models{Model: small})
	equal(t, c.Profiles["local"].Model, Models{Model: local, Fallbacks: []Model{tiny}})
}
