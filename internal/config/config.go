// Package config reads and checks the configuration: one TOML file, the environment and defaults.
//
// A new key is a field in this file, with its default in defaults.go and any rule for it in settle.go.
// A field tagged config:"public" is shown to the model, and so takes nothing from the environment.
// One tagged config:"id" holds ids, which may be written as numbers.
package config

import (
	"errors"
	"time"

	"bobbin/internal/access"
)

// Config is the whole configuration. docs/config.md describes each key.
type Config struct {
	Model   Models  `toml:"model"`
	Agent   Agent   `toml:"agent"`
	Slack   Slack   `toml:"slack"`
	Discord Discord `toml:"discord"`
	Access  Access  `toml:"access"`
	Store   Store   `toml:"store"`
	Console Console `toml:"console"`
	Log     Log     `toml:"log"`
	Limits  Limits  `toml:"limits"`
	Tools   Tools   `toml:"tools"`

	Memory     Memory             `toml:"memory"`
	Embeddings Embeddings         `toml:"embeddings"`
	Docs       map[string]Docs    `toml:"docs"`
	Schedules  Schedules          `toml:"schedules"`
	Profiles   map[string]Profile `toml:"profiles"`

	// Secrets are the values that must never be shown, logged or stored.
	Secrets []string `toml:"-"`
}

// Models is the model to ask, and those to ask in turn when it is down.
type Models struct {
	Model
	Fallbacks []Model `toml:"fallback"` // complete once loaded: nothing is left to inherit
}

// Model is one model at one endpoint.
type Model struct {
	BaseURL         string   `toml:"base_url"` // never empty once loaded; no trailing slash
	APIKey          string   `toml:"api_key"`
	Name            string   `toml:"name"` // empty: the one that the server lists
	Protocol        Protocol `toml:"protocol"`
	API             API      `toml:"api"`
	ContextTokens   int      `toml:"context_tokens"`
	MaxOutputTokens int      `toml:"max_output_tokens"`

	Vision bool `toml:"vision"` // false: never send it images

	// Prices are per million tokens, in any one currency. 0 is free, or not configured.
	InputPrice       float64 `toml:"input_price"`
	CachedInputPrice float64 `toml:"cached_input_price"` // that of input once loaded, unless it was given
	OutputPrice      float64 `toml:"output_price"`

	FirstTokenTimeout Duration `toml:"first_token_timeout"`
	SilenceTimeout    Duration `toml:"silence_timeout"`

	Headers map[string]string `toml:"headers"`
	Body    map[string]any    `toml:"body"` // JSON fields laid over each request
}

// Protocol is how a model asks for tools.
type Protocol string

// The protocols.
const (
	Native Protocol = "native"
	Text   Protocol = "text"
)

// API is which of OpenAI's two interfaces an endpoint is called through.
type API string

// The APIs.
const (
	AutoAPI         API = "auto" // Responses on OpenAI's own endpoint, and chat completions elsewhere
	ChatCompletions API = "chat"
	Responses       API = "responses"
)

// Agent shapes the loop.
type Agent struct {
	Prompt          string   `toml:"prompt" config:"public"` // empty: the built-in one
	MaxSteps        int      `toml:"max_steps"`
	Thinking        Thinking `toml:"thinking"`
	MaxCallsPerStep int      `toml:"max_calls_per_step"`
	CatchUp         Duration `toml:"catch_up"`  // the age up to which missed questions are answered
	TimeZone        string   `toml:"time_zone"` // of people whose platform gives none
}

// Slack is on if its tokens are set.
type Slack struct {
	BotToken string `toml:"bot_token"`
	AppToken string `toml:"app_token"`
	APIURL   string `toml:"api_url"` // ends in a slash once loaded

	ApprovalsChannel string `toml:"approvals_channel"` // a channel's id
	// Groups is set if any list in the config names a group, so that groups must be looked up.
	Groups bool `toml:"-"`
}

// Discord is on if its token is set.
type Discord struct {
	Token  string `toml:"token"`   // without the "Bot " prefix once loaded
	APIURL string `toml:"api_url"` // no trailing slash once loaded

	Guilds           []string `toml:"guilds" config:"id"`            // the servers to serve; none: the first that the bot was ever in
	ApprovalsChannel string   `toml:"approvals_channel" config:"id"` // a channel's id
	// Groups is set if any list in the config names a role, so that roles must be looked up.
	Groups bool `toml:"-"`
}

// Access says who may do what.
type Access struct {
	Admins   access.List   `toml:"admins" config:"id"`
	Allow    access.List   `toml:"allow" config:"id"`    // who may ask
	Deny     access.List   `toml:"deny" config:"id"`     // who may not, whatever else says so
	Guests   access.List   `toml:"guests" config:"id"`   // the guests who count as members
	Channels access.Places `toml:"channels" config:"id"` // where the bot answers; none: everywhere
}

// Memory shapes what the bot keeps in mind.
type Memory struct {
	// Summaries has the model summarise a long thread's start. Without it that slides out of view.
	Summaries bool `toml:"summaries"`
	// Model writes the summaries. Its BaseURL is empty if each thread's own model is to.
	Model         Models `toml:"model"`
	FactsPerPlace int    `toml:"facts_per_place"` // 0 turns long-term memory off
}

// Embeddings adds vector search, if it has a Name.
type Embeddings struct {
	Name       string  `toml:"name"`
	BaseURL    string  `toml:"base_url"` // that of [model] once loaded, unless it was given
	APIKey     string  `toml:"api_key"`  // the same, but only at that endpoint
	InputPrice float64 `toml:"input_price"`
}

// Docs is a folder of documents that search_docs searches.
type Docs struct {
	Path string `toml:"path"` // once loaded, a relative one starts at the config file's folder
	URL  string `toml:"url"`  // where the folder is published; ends in a slash once loaded
	// Extension replaces a page's own in its link, as ".html" or "/" does. "none" drops it; "" keeps it.
	Extension string      `toml:"extension"`
	Allow     access.List `toml:"allow" config:"id"`
}

// Schedules bounds the jobs that people set up, and holds the operator's.
type Schedules struct {
	PerPerson   int            `toml:"per_person"` // 0: nobody can set one up from chat
	MinInterval Duration       `toml:"min_interval"`
	Jobs        map[string]Job `toml:"jobs"`
}

// Job is a question that is asked again and again, at the top of a channel.
type Job struct {
	Platform string `toml:"-"` // once loaded, the channel's
	Channel  string `toml:"channel" config:"id"`
	Cron     string `toml:"cron"`
	TimeZone string `toml:"time_zone"` // once loaded, the agent's if it was not given
	Prompt   string `toml:"prompt" config:"public"`
}

// Profile is how the bot behaves in some places. Once loaded it is complete: what the file left
// unset has been taken from the rest of the config. No place is in two profiles.
type Profile struct {
	Channels access.Places `toml:"channels" config:"id"`
	Prompt   string        `toml:"prompt" config:"public"`
	Model    Models        `toml:"model"`
	Tools    []string      `toml:"tools"` // names, where * stands for any text; nil: all
	Docs     []string      `toml:"docs"`  // names under [docs]; nil: all
	Thinking Thinking      `toml:"thinking"`

	Help       bool        `toml:"help"` // its places are help channels
	Moderators access.List `toml:"moderators" config:"id"`
}

// Thinking is how much a thinking message shows.
type Thinking string

// The amounts of thinking.
const (
	ShowAll   Thinking = "all" // thoughts, calls and the answer being written
	ShowCalls Thinking = "calls"
	ShowNone  Thinking = "none"
)

// Store says where conversations are kept, and for how long.
type Store struct {
	// URL names a PostgreSQL database to use instead of the file. Path then only places this node's index and socket.
	URL           string `toml:"url"`
	Path          string `toml:"path"`           // once loaded, a relative one starts at the config file's folder
	RetentionDays int    `toml:"retention_days"` // 0 keeps them for ever
}

// Console is the bot's own HTTP server.
type Console struct {
	Listen string `toml:"listen"` // empty turns it off
	// URL is where people reach it, if that is not Listen, as behind a proxy. No trailing slash once loaded.
	URL      string `toml:"url"`
	APIToken string `toml:"api_token"` // empty turns the API off
	Notice   string `toml:"notice"`    // a line on every page
}

// Log shapes the log, which goes to standard error.
type Log struct {
	Level  string `toml:"level"`  // debug, info, warn or error
	Format string `toml:"format"` // text or json
}

// Limits bound what the bot spends.
type Limits struct {
	ParallelTurns      int `toml:"parallel_turns"`
	UserTurnsPerMinute int `toml:"user_turns_per_minute"`
	UserDailyTokens    int `toml:"user_daily_tokens"`
	DailyTokens        int `toml:"daily_tokens"`

	// For these, 0 is no limit. Costs are in the currency of the prices.
	ChannelDailyTokens int     `toml:"channel_daily_tokens"`
	UserDailyCost      float64 `toml:"user_daily_cost"`
	ChannelDailyCost   float64 `toml:"channel_daily_cost"`
	DailyCost          float64 `toml:"daily_cost"`
}

// Tools configures the tools.
type Tools struct {
	Timeout        Duration             `toml:"timeout"`
	MaxResultChars int                  `toml:"max_result_chars"`
	Weather        Weather              `toml:"weather"`
	HTTP           map[string]HTTPTool  `toml:"http"`
	MaxFileMB      int                  `toml:"max_file_mb"` // of an attachment or a fetched page, in MiB
	Fetch          Fetch                `toml:"fetch"`
	Search         Search               `toml:"search"`
	MCP            map[string]MCPServer `toml:"mcp"` // once loaded, with those of MCPFile
	MCPFile        MCPFile              `toml:"mcp_file"`
}

// Fetch shapes fetch_url.
type Fetch struct {
	Domains []string `toml:"domains"` // whose links, subdomains' too, the model may make up; lower case once loaded
}

// Search is the service behind web_search, which is offered if one of these is set.
type Search struct {
	SearXNGURL string `toml:"searxng_url"` // no trailing slash once loaded
	BraveKey   string `toml:"brave_key"`
	BraveURL   string `toml:"brave_url"`
}

// MCPServer is a source of tools. It has a Command or a URL.
type MCPServer struct {
	Command string            `toml:"command"`
	Args    []string          `toml:"args"`
	Env     map[string]string `toml:"env"`
	Dir     string            `toml:"dir"` // the config file's folder once loaded, unless it was given
	URL     string            `toml:"url"`
	Headers map[string]string `toml:"headers"`

	// These hold the server's own names for its tools, where * stands for any text.
	Tools  []string `toml:"tools"`  // those to offer; nil: all
	Reads  []string `toml:"reads"`  // those that only read, whatever the server says
	Writes []string `toml:"writes"` // those that write, whatever the server or Reads says

	Timeout   Duration    `toml:"timeout"` // 0: that of all tools
	Allow     access.List `toml:"allow" config:"id"`
	Approvers access.List `toml:"approvers" config:"id"` // none: only its reads are offered
}

// MCPFile takes servers from the mcpServers JSON that other clients use.
type MCPFile struct {
	Path      string      `toml:"path"`
	Allow     access.List `toml:"allow" config:"id"`
	Approvers access.List `toml:"approvers" config:"id"`
}

// Weather points get_weather at Open-Meteo.
type Weather struct {
	GeocodingURL string `toml:"geocoding_url"`
	ForecastURL  string `toml:"forecast_url"`
	APIKey       string `toml:"api_key"` // with one, the default addresses are the commercial ones once loaded
}

// HTTPTool is an HTTP endpoint offered as a tool.
type HTTPTool struct {
	Description string               `toml:"description" config:"public"`
	Method      string               `toml:"method"` // upper case once loaded
	URL         string               `toml:"url"`    // {name} in its path stands for a required parameter
	Headers     map[string]string    `toml:"headers"`
	Parameters  map[string]Parameter `toml:"parameters"`
	Timeout     Duration             `toml:"timeout"` // 0: that of all tools
	Allow       access.List          `toml:"allow" config:"id"`
	Approvers   access.List          `toml:"approvers" config:"id"` // never empty for a write, which is any method but GET; nil for a read
}

// Parameter is one argument of an HTTP tool.
type Parameter struct {
	Type        string   `toml:"type"` // string, integer, number or boolean
	Description string   `toml:"description" config:"public"`
	Required    bool     `toml:"required"`
	Enum        []string `toml:"enum" config:"public"` // for a string, the values that it may take
}

// Duration is a length of time, written as "90s" or "6h".
type Duration struct{ time.Duration }

// UnmarshalText implements encoding.TextUnmarshaler. Its error does not repeat the text.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	if d.Duration, err = time.ParseDuration(string(text)); err != nil {
		return errors.New("must be " + durationForm)
	}
	return nil
}

const durationForm = `a length of time in quotes and with its unit, such as "90s", "5m" or "6h"`
