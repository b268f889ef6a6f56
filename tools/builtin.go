package tools

import (
	"fmt"
	"maps"
	"net/http"
	"slices"

	"bobbin/internal/config"
	"bobbin/internal/extract"
)

// Builtin returns the built-in tools and then the configured HTTP tools. The transport carries
// requests to configured addresses only: fetch_url has its own, behind the guard.
func Builtin(cfg config.Tools, transport http.RoundTripper, guard Guard, extractor *extract.Extractor) ([]Tool, error) {
	weather, err := newWeather(cfg.Weather, following(transport))
	if err != nil {
		return nil, fmt.Errorf("tools.weather: %w", err)
	}
	all := []Tool{newCalc(), weather, newFetch(cfg, newWeb(guard, cfg.MaxFileMB), extractor), newReadFile(cfg), newCallModerators()}
	if cfg.Search.SearXNGURL != "" || cfg.Search.BraveKey != "" {
		search, err := newSearch(cfg.Search, transport)
		if err != nil {
			return nil, fmt.Errorf("tools.search: %w", err)
		}
		all = append(all, search)
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.HTTP)) {
		tool, err := newHTTPTool(name, cfg.HTTP[name], transport, cfg.MaxResultChars)
		if err != nil {
			return nil, fmt.Errorf("tools.http.%s: %w", name, err)
		}
		all = append(all, tool)
	}
	return all, nil
}
