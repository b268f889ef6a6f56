package config

import (
	"time"

	"bobbin/internal/access"
)

// DefaultFile is read if no other is named.
const DefaultFile = "config.toml"

const (
	openAIURL   = "https://api.openai.com/v1"
	openAIModel = "gpt-6-luna"
	ollamaURL   = "http://localhost:11434/v1"

	braveURL = "https://api.search.brave.com/res/v1/web/search"

	geocodingURL         = "https://geocoding-api.open-meteo.com/v1/search"
	forecastURL          = "https://api.open-meteo.com/v1/forecast"
	customerGeocodingURL = "https://customer-geocoding-api.open-meteo.com/v1/search"
	customerForecastURL  = "https://customer-api.open-meteo.com/v1/forecast"
)

// Default returns the values in config.toml. The model's address and name are empty, since
// Load chooses them by the environment.
func Default() Config {
	return Config{
		Model: Models{Model: Model{
			Protocol:          Native,
			API:               AutoAPI,
			ContextTokens:     32_000,
			MaxOutputTokens:   8192,
			Vision:            true,
			FirstTokenTimeout: Duration{5 * time.Minute},
			SilenceTimeout:    Duration{2 * time.Minute},
		}},
		Agent:   Agent{MaxSteps: 6, Thinking: ShowAll, MaxCallsPerStep: 8, CatchUp: Duration{6 * time.Hour}, TimeZone: "UTC"},
		Slack:   Slack{APIURL: "https://slack.com/api/"},
		Discord: Discord{APIURL: "https://discord.com"},
		Access:  Access{Allow: access.List{access.Everyone}},
		Store:   Store{Path: "data/bot.db", RetentionDays: 90},
		Memory:  Memory{Summaries: true, FactsPerPlace: 200},
		Console: Console{Listen: "127.0.0.1:8321"},
		Log:     Log{Level: "info", Format: "text"},
		Limits: Limits{
			ParallelTurns:      64,
			UserTurnsPerMinute: 10,
			UserDailyTokens:    500_000,
			DailyTokens:        20_000_000,
		},
		Schedules: Schedules{PerPerson: 10, MinInterval: Duration{15 * time.Minute}},
		Tools: Tools{
			Timeout:        Duration{20 * time.Second},
			MaxResultChars: 12_000,
			MaxFileMB:      20,
			Search:         Search{BraveURL: braveURL},
			Weather:        Weather{GeocodingURL: geocodingURL, ForecastURL: forecastURL},
		},
	}
}
