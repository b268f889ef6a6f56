package tools

import (
	"fmt"
	"net/http"

	"bobbin/internal/config"
)

// Builtin returns the built-in tools and the configured HTTP tools.
func Builtin(cfg config.Tools, transport http.RoundTripper) ([]Tool, error) {
	client := &http.Client{Transport: transport, CheckRedirect: checkRedirect}
	weather, err := newWeather(cfg.Weather, client)
	if err != nil {
		return nil, fmt.Errorf("tools.weather: %w", err)
	}
	all := []Tool{newCalc(), weather}
	for name, declared := range cfg.HTTP {
		tool, err := newHTTPTool(name, declared, client, cfg.MaxResultChars)
		if err != nil {
			return nil, fmt.Errorf("tools.http.%s: %w", name, err)
		}
		all = append(all, tool)
	}
	return all, nil
}
