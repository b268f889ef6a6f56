// Package config reads and checks the configuration: one TOML file, the environment and defaults.
//
// A new key is a field in this file, with its default in defaults.go and any rule for it in settle.go.
// A field tagged config:"public" is shown to the model, and so takes nothing from the environment.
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

	Profiles map[string]Profile `toml:"profiles"`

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
	MaxCallsPerStep int      `toml:"max_calls_per_step"`
	CatchUp         Duration `toml:"catch_up"` // the age up to which missed questions are answered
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
}

// Access says who may do what.
type Access struct {
	Admins access.List `toml:"admins"`
}

// Store says where conversations are kept, and for how long.
type Store struct {
	Path          string `toml:"path"`           // once loaded, a relative one starts at the config file's folder
	RetentionDays int    `toml:"retention_days"` // 0 keeps them for ever
}

// Console is the bot's own HTTP server.
type Console struct {
	Listen string `toml:"listen"` // empty turns it off
}

// Log shapes the log, which goes to standard error.
type Log struct {
	Level  string `toml:"level"`  // debug, info, warn or error
	Format string `toml:"format"` // text or json
}

// Limits bound what the bot spends. Each is at least 1.
type Limits struct {
	ParallelTurns      int `toml:"parallel_turns"`
	UserTurnsPerMinute int `toml:"user_turns_per_minute"`
	UserDailyTokens    int `toml:"user_daily_tokens"`
	DailyTokens        int `toml:"daily_tokens"`
}

// Tools configures the tools.
type Tools struct {
	Timeout        Duration            `toml:"timeout"`
	MaxResultChars int                 `toml:"max_result_chars"`
	Weather        Weather             `toml:"weather"`
	HTTP           map[string]HTTPTool `toml:"http"`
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
	Allow       access.List          `toml:"allow"`
	Approvers   access.List          `toml:"approvers"` // refused until there are approvals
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
