package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"bobbin/internal/cache"
	"bobbin/internal/config"
)

const (
	// weatherCredit is a condition of Open-Meteo's licence, CC BY 4.0.
	weatherCredit  = "[Weather data by Open-Meteo.com](https://open-meteo.com/)"
	maxWeatherBody = 1 << 20
)

type weatherArguments struct {
	City string `json:"city" jsonschema:"English name, e.g. Beijing or Paris, Texas"`
}

// weather asks Open-Meteo.
type weather struct {
	geocoder, forecaster *endpoint
	places               *cache.Cache[string, place]
}

func newWeather(cfg config.Weather, client *http.Client) (Tool, error) {
	geocoder, err := newEndpoint(client, withKey(cfg.GeocodingURL, cfg.APIKey), nil, maxWeatherBody)
	if err != nil {
		return Tool{}, err
	}
	forecaster, err := newEndpoint(client, withKey(cfg.ForecastURL, cfg.APIKey), nil, maxWeatherBody)
	if err != nil {
		return Tool{}, err
	}
	w := weather{geocoder, forecaster, cache.New[string, place](1024, 24*time.Hour)}
	tool := Define("get_weather", "Current weather and a 3-day forecast for a city.", w.run)
	tool.Parrots = true // it repeats a name that it cannot find
	return tool, nil
}

func withKey(address, key string) string {
	switch {
	case key == "":
		return address
	case strings.Contains(address, "?"):
		return address + "&apikey=" + url.QueryEscape(key)
	}
	return address + "?apikey=" + url.QueryEscape(key)
}

func (w weather) run(ctx context.Context, _ Call, args weatherArguments) (Result, error) {
	p, err := w.locate(ctx, args.City)
	if err != nil {
		return conclude("", err)
	}
	var f forecast
	err = askOpenMeteo(ctx, w.forecaster, &f, url.Values{
		"latitude":      {strconv.FormatFloat(p.Latitude, 'f', -1, 64)},
		"longitude":     {strconv.FormatFloat(p.Longitude, 'f', -1, 64)},
		"timezone":      {"auto"},
		"forecast_days": {"3"},
		"current":       {"temperature_2m,apparent_temperature,relative_humidity_2m,weather_code,wind_speed_10m"},
		"daily":         {"weather_code,temperature_2m_max,temperature_2m_min,precipitation_probability_max"},
	})
	if err != nil {
		return conclude("", err)
	}
	lines := f.lines()
	if len(lines) == 0 {
		return failure("The weather service has no data for %s.", p), nil
	}
	return Result{Text: fmt.Sprintf("%s\n%s\nSource: Open-Meteo.com", p, strings.Join(lines, "\n")), Credit: weatherCredit}, nil
}

func askOpenMeteo(ctx context.Context, e *endpoint, reply any, query url.Values) error {
	body, err := e.get(ctx, *e.url, query)
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(body), reply); err != nil {
		return fmt.Errorf("the weather service's reply could not be read: %w", err)
	}
	return nil
}
