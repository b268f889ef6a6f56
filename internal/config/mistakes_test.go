package config

import (
	"slices"
	"strings"
	"testing"
)

// mistake is a wrong file, and its message from the line number on. No message may show "hush".
type mistake struct{ text, want string }

func mistakes() []mistake {
	return slices.Concat(syntaxMistakes(), keyMistakes(), valueMistakes(), toolMistakes(), teamMistakes(), serverMistakes(), memoryMistakes(), scheduleMistakes())
}

func syntaxMistakes() []mistake {
	return []mistake{
		{"[model]\napi_key = sk-hush", "2: model.api_key: not a TOML value; put text"},
		{"[model]\napi_key = “hush”", "2: model.api_key: curly quotes"},
		{"[model]\napi_key = \"hush\nname = 'a'", "2: model.api_key: a quote is not closed"},
		{"[agent]\nprompt = \"\"\"\nhush\n[log]\n", "2: agent.prompt: a quote is not closed"},
		{"[model]\napi_key = \"hush”", "2: model.api_key: curly quotes"},
		{"[model]\nname = gemma # Zoë’s", "2: model.name: not a TOML value"},
		{"[log]\rlevel = 'info'\r", "1: lines end in a lone carriage return"},
		{"```toml\n[log]\n```", "1: a Markdown code fence"},
		{"[model]\napi_key =\n", "2: model.api_key: the value is missing"},
		{"[model]\napi_key: hush", "2: model.api_key: not TOML (expected '=' after key)"},
		{"[model]\nhush==", "2: not a TOML value"},
		{"[model]\nname\u00a0= 'a'", "2: the line has a non-breaking"},
		{"[model]\nname ＝ 'a'", "2: the line has full-width punctuation"},
		{"[[model.fallback]]\ncontext_tokens = 32,000", "2: model.fallback.context_tokens: not a TOML value"},
		{"[agent]\nmax_steps = 99999999999999999999", "2: agent.max_steps: the number is too large"},
		{"[store]\npath = \"C:\\Users\\bot.db\"", "2: store.path: a backslash starts an escape"},
		{"[store]\npath = \"C:\\data\\bot.db\"", "2: store.path: a backslash starts an escape"},
		{"[store]\npath = \"C:\\temp\\bot.db\"", "2: store.path: holds a control character, as a backslash"},
		{"\n# caf\xe9", "2: the file is not UTF-8"},
		{"[\x00l\x00o\x00g\x00]\x00", "1: the file is not UTF-8"},
		{"[log]\n[agent]\n[log]", "3: this key or table is already defined"},
		{"[model]\nname = '''\n${SET}\n'''\nname = 'b'", "5: model.name: this key or table is already defined"},
		{"[model.body]\na = " + strings.Repeat("[", 40) + strings.Repeat("]", 40), "2: values are nested over 32 deep"},
		{"model.body.a = [" + strings.Repeat("1,", maxEntries) + "]", "1: the file has over 10000 keys"},
		{"[model.body" + strings.Repeat(".a", 200) + "]", "1: a key with its tables is over 256"},
	}
}

func keyMistakes() []mistake {
	return []mistake{
		{"[agent]\n\nmax_step = 3", "3: agent.max_step: unknown key; did you mean max_steps?"},
		{"[model]\napiKey = 'hush'", "2: model.apiKey: unknown key; did you mean api_key?"},
		{"[model]\nName = 'a'", "2: model.Name: unknown key; did you mean name?"},
		{"[models]\nname = 'a'", "1: models: unknown key; did you mean model?"},
		{"[model]\nmax_steps = 3", "2: model.max_steps: unknown key; move it under [agent]"},
		{"api_key = 'hush'", "1: api_key: unknown key; move it under [model] or [tools.weather]"},
		{"[weather]", "1: weather: unknown key; did you mean [tools.weather]?"},
		{"[discord]\nbot_token = 'hush'", "2: discord.bot_token: unknown key; did you mean token?"},
		{"[log]\ncolour = true", "2: log.colour: unknown key; remove it, or use one of level, format"},
		{"secrets = []", "1: secrets: unknown key"},
		{"[[model.fallback]]\n[[model.fallback]]\nanme = 'a'", "3: model.fallback[2].anme: unknown key; did you mean name?"},
		{tool + "parameters.a = { require = true }", "4: tools.http.orders.parameters.a.require: unknown key; did you mean required?"},
		{"[agent]\nmax_steps = 'hush'", "2: agent.max_steps: must be a whole number"},
		{"[agent]\nmax_steps = 6.5", "2: agent.max_steps: must be a whole number"},
		{"[agent]\ncatch_up = 6", "2: agent.catch_up: must be a length of time"},
		{"[agent]\ncatch_up = 'hush'", "2: agent.catch_up: must be a length of time"},
		{"[agent.catch_up]", "1: agent.catch_up: must be a length of time"},
		{"model = 'gpt'", "1: model: must be a table, [model], with some of the keys base_url"},
		{"[model]\nheaders = 'hush'", "2: model.headers: must be a table; write [model.headers]"},
		{"[model.fallback]", "1: model.fallback: must be a list of tables; start each with [[model.fallback]]"},
		{"[access]\nadmins = 'U012'", "2: access.admins: must be a list"},
		{"[access]\nadmins = [\n'U012',\ntrue]", "4: access.admins[2]: must be text in quotes"},
		{tool + "parameters.a.required = 'yes'", "4: tools.http.orders.parameters.a.required: must be true or false"},
		{"[model]\napi_key = 'hush${UNSET}'", "2: model.api_key: the environment variable UNSET is not set"},
		{"[model]\napi_key = '${SET:-hush}'", "2: model.api_key: write a variable as ${NAME}"},
		{"[model]\napi_key = '$SET'", "2: model.api_key: write a variable as ${NAME}"},
		{"[agent]\nprompt = 'Use ${SET}'", "2: agent.prompt: the model sees this text"},
		{"[tools.http.a]\ndescription = '${SET}'", "2: tools.http.a.description: the model sees this text"},
		{tool + "parameters.a.description = '${SET}'", "4: tools.http.orders.parameters.a.description: the model sees"},
		{tool + "parameters.a.enum = ['${SET}']", "4: tools.http.orders.parameters.a.enum[1]: the model sees"},
	}
}

func valueMistakes() []mistake {
	return []mistake{
		{"model.base_url = 'localhost:11434'", "1: model.base_url: must be an address that starts with http"},
		{"model.base_url = 'http://u:hush@h:port'", "1: model.base_url: not a valid address"},
		{"model.base_url = 'http://h:99999'", "1: model.base_url: not a valid address"},
		{"model.base_url = 'http:///v1'", "1: model.base_url: not a valid address"},
		{"model.base_url = 'http://h/a b'", "1: model.base_url: holds a space"},
		{"model.base_url = 'http://h/v1?key=hush'", "1: model.base_url: paths are added"},
		{"model.base_url = 'http://h/v1/chat/completions/'", "1: model.base_url: remove /chat/completions"},
		{"[[model.fallback]]\nbase_url = 'https://api.openai.com/v1'", "1: model.fallback[1].api_key: OpenAI needs a key"},
		{"[[model.fallback]]\ncontext_tokens = 0", "2: model.fallback[1].context_tokens: must be at least 256"},
		{"model.api_key = 'hush hush'", "1: model.api_key: holds a space"},
		{"model.api_key = '\"hush\"'", "1: model.api_key: holds a space, a line break, quotes"},
		{"model.protocol = '${SET}'", `1: model.protocol: must be one of "native", "text"`},
		{"model.silence_timeout = '0s'", "1: model.silence_timeout: must be from"},
		{"[model.headers]\n'Authorization: hush' = ''", "2: model.headers: a header's name"},
		{"[model.headers]\nA = \"hush\\r\\nB: c\"", "2: model.headers.A: holds a line break"},
		{"[model.headers]\nA = '1'\na = '2'", "3: model.headers.a: this header is given twice"},
		{"[model.headers]\nA = 'Bearer\u00a0hush'", "2: model.headers.A: holds a non-breaking"},
		{"[model.headers]\nHost = 'a'", "2: model.headers.Host: the HTTP client sets"},
		{"[model.body]\nstream = false", "2: model.body.stream: the bot's requests would break"},
		{"[model.body]\nmodel = 'a'", "2: model.body.model: remove it, and set name"},
		{"[model.body]\ntop_p = nan", "2: model.body.top_p: JSON has no nan"},
		{"agent.max_steps = 0", "1: agent.max_steps: must be at least 1"},
		{"agent.catch_up = '25h'", "1: agent.catch_up: must be from"},
		{"agent.catch_up = '-1h'", "1: agent.catch_up: must be from"},
		{"slack.bot_token = 'xoxb-hush'", "1: slack.bot_token: Slack also needs slack.app_token or SLACK_APP_TOKEN"},
		{"slack.app_token = 'xapp-hush'", "1: slack.app_token: Slack also needs slack.bot_token or SLACK_BOT_TOKEN"},
		{"slack = {bot_token = 'xapp-hush', app_token = 'xoxb-hush'}", "1: slack.bot_token: the two Slack tokens are swapped"},
		{"slack = {bot_token = 'xoxp-hush', app_token = 'xapp-hush'}", "1: slack.bot_token: not a bot token"},
		{"slack = {bot_token = 'xoxb-hush', app_token = 'hush'}", "1: slack.app_token: not an app-level token"},
		{"discord.token = 'xoxb-hush'", "1: discord.token: this is a Slack token"},
		{"discord.api_url = 'https://discord.com/api/v10'", "1: discord.api_url: remove /api/v10"},
		{"access.admins = ['U012', 'everyone']", `1: access.admins[2]: "everyone" would let anyone`},
		{"access.admins = ['@hush']", "1: access.admins[1]: an @handle"},
		{"store.url = 'data/bot.db'", "1: store.url: must be like postgres://"},
		{"store.url = 'postgres://bob:p/ss@db/bobbin'", "1: store.url: not a valid address"},
		{"store.url = 'postgres://bob:12/ss@db/bobbin'", "1: store.url: not a valid address"},
		{"store.path = ''", "1: store.path: must name a file"},
		{"store.path = '~/bot.db'", "1: store.path: only a shell expands ~"},
		{"store.retention_days = 1000000", "1: store.retention_days: must be at most 36500"},
		{"console.listen = '8321'", "1: console.listen: must be a host and a port"},
		{"console.listen = 'http://localhost:8321'", "1: console.listen: must be a host and a port"},
		{"console.listen = ':70000'", "1: console.listen: must be a host and a port"},
		{"log.level = 'loud'", "1: log.level: must be one of"},
		{"limits.daily_tokens = 0", "1: limits.daily_tokens: must be at least 1"},
	}
}

func toolMistakes() []mistake {
	const whole = tool + "url = 'http://shop/{id}?sort=new'\nparameters.id = {}\n"
	long := strings.Repeat("a", 65)
	return []mistake{
		{"[tools.http.'my tool']", `1: tools.http."my tool": a tool's name must`},
		{"[tools.http.1st]", "1: tools.http.1st: a tool's name must"},
		{"[tools.http." + long + "]", "1: tools.http." + long + ": a tool's name must"},
		{whole + "parameters." + long + " = {}", "6: tools.http.orders.parameters." + long + ": a parameter's name must"},
		{"[tools.http.calc]", "1: tools.http.calc: a built-in tool has this name"},
		{"\n[tools.http.a]", "2: tools.http.a.description: missing"},
		{tool, "1: tools.http.orders.url: missing"},
		{"[tools.http.a]\ndescription = 'a'\nurl = 'http://a'", "1: tools.http.a.allow: missing"},
		{"[tools.http.a]\ndescription = 'a'\nurl = 'http://a'\nallow = ['asker']", `4: tools.http.a.allow[1]: "asker" has a meaning only in approvers`},
		{"[tools.http.schedule]", "1: tools.http.schedule: a built-in tool has this name"},
		{whole + "method = 'POST'", "1: tools.http.orders.approvers: missing; any method but GET is a write"},
		{whole + "method = 'DELETE'\napprovers = []", "7: tools.http.orders.approvers: missing"},
		{whole + "method = 'GET, POST'", "6: tools.http.orders.method: must be one HTTP method"},
		{whole + "approvers = ['asker']", "6: tools.http.orders.approvers: a GET is a read"},
		{whole + "timeout = '-1s'", "6: tools.http.orders.timeout: must be from"},
		{whole + "parameters.sort = {}", "6: tools.http.orders.parameters.sort: the url's query already has this name"},
		{whole + "parameters.'a b' = {}", `6: tools.http.orders.parameters."a b": a parameter's name must`},
		{whole + "parameters.a.type = 'int'", "6: tools.http.orders.parameters.a.type: must be one of"},
		{whole + "parameters.a = {type = 'integer', enum = ['1']}", "6: tools.http.orders.parameters.a.enum: needs type"},
		{whole + "parameters.a.enum = []", "6: tools.http.orders.parameters.a.enum: needs type"},
		{tool + "url = 'http://shop/{id}'\nparameters.id.required = false", "5: tools.http.orders.parameters.id.required: a parameter in the path"},
		{tool + "url = 'http://{id}.shop/'\nparameters.id = {}", "4: tools.http.orders.url: {name} may stand only in the path, so"},
		{tool + "url = 'http://shop{id}'\nparameters.id = {}", "4: tools.http.orders.url: {name} may stand only in the path, so"},
		{tool + "url = 'http://shop/?q={id}'\nparameters.id = {}", "4: tools.http.orders.url: {name} may stand only in the path; remove"},
		{tool + "url = 'http://shop/#{id}'\nparameters.id = {}", "4: tools.http.orders.url: what follows # is never sent"},
		{tool + "url = 'http://shop/{id}'", "4: tools.http.orders.url: {id} is not a declared parameter"},
		{tool + "url = 'http://shop/{id'", "4: tools.http.orders.url: a brace is not part"},
		{tool + "url = 'http://shop/?key=hush%'", "4: tools.http.orders.url: its query is not valid"},
		{tool + "url = 'file:///orders'", "4: tools.http.orders.url: must be an address that starts with http"},
	}
}

func teamMistakes() []mistake {
	const (
		capped  = "limits.daily_cost = 5\n[model]\nname = 'a'\ninput_price = 1\noutput_price = 2\n"
		profile = "[profiles.a]\nchannels = ['C01']\n"
	)
	return []mistake{
		{"access.deny = ['everyone']", `1: access.deny[1]: "everyone" would refuse`},
		{"access.admins = ['asker']", `1: access.admins[1]: "asker" has a meaning only`},
		{"access.guests = ['group:']", "1: access.guests[1]: write a Slack user group"},
		{"access.channels = ['#hush']", `1: access.channels[1]: must be "direct" or the id of a channel or category, not its name; in Slack, click`},
		{"access.channels = ['GENERAL']", "1: access.channels[1]: must be"},
		{"slack.approvals_channel = '#hush'", "1: slack.approvals_channel: must be an id, not a name or a link; in Slack"},
		{"discord.approvals_channel = 'C01'", "1: discord.approvals_channel: must be an id, not a name or a link; in Discord"},
		{"discord.guilds = [1, -2]", "1: discord.guilds[2]: must be an id"},
		{"discord.guilds = 1", "1: discord.guilds: must be a list"},
		{"agent.thinking = 'some'", `1: agent.thinking: must be one of "all", "calls", "none"`},
		{"model.input_price = '$2'", "1: model.input_price: must be a number"},
		{"model.output_price = nan", "1: model.output_price: must be from 0"},
		{"limits.user_daily_cost = -1", "1: limits.user_daily_cost: must be from 0"},
		{"limits.channel_daily_tokens = -1", "1: limits.channel_daily_tokens: must be at least 0"},
		{"limits.channel_daily_cost = 0.5\n[model]\ninput_price = 1", "2: model.output_price: missing, so limits.channel_daily_cost would not hold"},
		{capped + "[[model.fallback]]\nname = 'b'", "6: model.fallback[1].input_price: missing"},
		{capped + profile + "model = 'b'", "8: profiles.a.model.input_price: missing"},
		{capped + profile + "[[profiles.a.model.fallback]]\nbase_url = 'http://b'", "8: profiles.a.model.fallback[1].input_price: missing"},
		{"[profiles.a]\nprompt = 'Hi'", "1: profiles.a.channels: missing"},
		{profile + "[profiles.b]\nchannels = ['direct', 'C01']", "4: profiles.b.channels[2]: this place is also in [profiles.a]"},
		{profile + "prompt = '${SET}'", "3: profiles.a.prompt: the model sees"},
		{profile + "thinking = 'off'", "3: profiles.a.thinking: must be one of"},
		{profile + "tools = ['calculator']", "3: profiles.a.tools[1]: there is no such tool"},
		{profile + "model.context_tokens = 1", "3: profiles.a.model.context_tokens: must be at least"},
		{"tools.max_file_mb = 0", "1: tools.max_file_mb: must be at least 1"},
		{"tools.fetch.domains = ['https://example.com']", "1: tools.fetch.domains[1]: must be a domain alone"},
		{"tools.fetch.domains = ['*']", "1: tools.fetch.domains[1]: must be a domain alone"},
		{"[tools.search]\nsearxng_url = 'http://s'\nbrave_key = 'hush'", "3: tools.search.brave_key: web_search uses one service"},
		{"tools.search.searxng_url = 'http://s/search'", "1: tools.search.searxng_url: remove /search"},
	}
}

func serverMistakes() []mistake {
	const remote = "[tools.mcp.a]\nurl = 'http://a'\nallow = []\n"
	return []mistake{
		{"[tools.mcp.a]\nallow = []", "1: tools.mcp.a: add the command to run or the url"},
		{"[tools.mcp.a]\ncommand = 'a'", "1: tools.mcp.a.allow: missing"},
		{"[tools.mcp.'']\ncommand = 'a'", `1: tools.mcp."": a server's name`},
		{"[tools.mcp.a]\ncommand = 'npx -y hush'", "2: tools.mcp.a.command: must be the program alone"},
		{"[tools.mcp.a]\ncommand = '~/bin/a'", "2: tools.mcp.a.command: only a shell expands ~"},
		{server + "url = 'http://a'", "4: tools.mcp.a.url: a server has a command or a url, not both"},
		{server + "headers.A = 'hush'", "4: tools.mcp.a.headers: only a server with a url"},
		{server + "env.'KEY=hush' = ''", "4: tools.mcp.a.env: a variable's name has no ="},
		{server + "writes = ['a, b']", "4: tools.mcp.a.writes[1]: must be one tool's name"},
		{server + "timeout = '-1s'", "4: tools.mcp.a.timeout: must be from"},
		{remote + "env.A = 'hush'", "4: tools.mcp.a.env: only a server with a command"},
		{remote + "headers.Host = 'a'", "4: tools.mcp.a.headers.Host: the HTTP client sets"},
		{"[tools.mcp_file]\nallow = []", "1: tools.mcp_file.path: must name a file"},
		{"[tools.mcp_file]\npath = 'a.json'", "1: tools.mcp_file.allow: missing"},
		{"[tools.mcp_file]\npath = 'hush.json'\nallow = []", "2: tools.mcp_file.path: "},
	}
}

func TestAMistakeGetsItsLineKeyAndFixButNoValue(t *testing.T) {
	for _, m := range mistakes() {
		path := write(t, m.text)
		_, err := Load(path, env{"SET": "hush"}.lookup)
		if err == nil || !strings.HasPrefix(err.Error(), path+":"+m.want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q\n got %v\nwant %s", m.text, err, m.want)
		}
	}
}

func TestAMistakeInTheEnvironmentNamesItsVariable(t *testing.T) {
	for _, name := range []string{"OPENAI_BASE_URL", "OPENAI_API_KEY", "SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "DISCORD_BOT_TOKEN"} {
		_, err := Load(write(t, "model.base_url = ''"), env{name: "hush hush"}.lookup)
		if err == nil || !strings.HasPrefix(err.Error(), "environment variable "+name+": ") || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAHugeFileIsRefused(t *testing.T) {
	if _, err := Load(write(t, strings.Repeat("#", MaxFileBytes+1)), env{}.lookup); err == nil || !strings.Contains(err.Error(), "over 1 MiB") {
		t.Errorf("got %v", err)
	}
}
