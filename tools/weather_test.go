package tools

import (
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"bobbin/internal/config"
	"bobbin/internal/sim/weathersim"
)

func weatherAt(t *testing.T, geocoding, forecast, key string) func(city string) Result {
	cfg := settings()
	cfg.Weather = config.Weather{GeocodingURL: geocoding, ForecastURL: forecast, APIKey: key}
	r := builtin(t, cfg)
	return func(city string) Result { return use(t, r, "get_weather", fmt.Sprintf(`{"city":%q}`, city)) }
}

func TestWeatherIsReportedWithItsPlaceAndCredit(t *testing.T) {
	sim := weathersim.New(t)
	want := Result{Credit: weatherCredit, Text: `Beijing, China
Now (2027-01-02T14:45 local time): 21°C, partly cloudy, feels like 19.5°C, humidity 40%, wind 7.2 km/h
2027-01-02: light rain, low 13°C, high 23°C, chance of precipitation 60%
2027-01-03: light rain, low 13°C, high 23°C, chance of precipitation 60%
2027-01-04: light rain, low 13°C, high 23°C
Source: Open-Meteo.com`}
	if got := weatherAt(t, sim.GeocodingURL, sim.ForecastURL, "")("Beijing"); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestTheLikeliestPlaceIsFoundInFewRequests(t *testing.T) {
	for _, c := range []struct {
		city, want string
		searches   int
	}{
		{"北京", ": 21°C", 2}, {"北京市", ": 21°C", 1}, {" beijing ", ": 21°C", 1}, {"上海", ": 25°C", 1}, {"上海市", ": 25°C", 2},
		{"Paris", "France", 1}, {"Paris, France", "France", 1}, {"Paris，Texas", "Texas", 1}, {"Paris, Texas, USA", "Texas", 1},
		{"Paris, US", "Texas", 2}, {"Bath, UK", "England", 2}, {"Bath", "England", 1}, {"Singapore", "Singapore\nNow", 1},
	} {
		sim := weathersim.New(t)
		ask := weatherAt(t, sim.GeocodingURL, sim.ForecastURL, "")
		expect(t, ask(c.city), false, c.want)
		expect(t, ask(c.city), false, c.want)
		if got := len(sim.Requests()); got != c.searches+2 {
			t.Errorf("%s twice took %d requests; want %d searches and 2 forecasts", c.city, got, c.searches)
		}
	}
}

func TestAnUnknownPlaceIsNotGuessed(t *testing.T) {
	sim := weathersim.New(t)
	ask := weatherAt(t, sim.GeocodingURL, sim.ForecastURL, "")
	expect(t, ask(" "), true, "Name a city")
	expect(t, ask(strings.Repeat("a", 101)), true, "too long")
	expect(t, ask("Atlantis"), true, "English name")
	expect(t, ask("Paris, TX"), true, `"Paris, Texas, United States"`)
	if got := len(sim.Requests()); got != 3 {
		t.Errorf("%d requests; want 3", got)
	}
}

func TestTheCommercialKeyIsSentAndNeverShown(t *testing.T) {
	sim := weathersim.New(t)
	sim.RequireKey("paid&for")
	expect(t, weatherAt(t, sim.GeocodingURL+"?format=json", sim.ForecastURL, "paid&for")("Shanghai"), false, "25°C")
	expect(t, weatherAt(t, sim.GeocodingURL, sim.ForecastURL, "lapsed-key")("Shanghai"), true, `\"[redacted]\" is invalid`)
}

func TestMissingReadingsAreLeftOutRatherThanZero(t *testing.T) {
	sim := weathersim.New(t)
	for _, c := range []struct {
		body, want string
		failed     bool
	}{
		{`{"current":{"temperature_2m":0,"weather_code":null}}`, "\nNow: 0°C\nSource", false},
		{`{"daily":{"time":["d1","d2"],"temperature_2m_max":[3],"weather_code":[42,null]}}`, "China\nd1: high 3°C\nSource", false},
		{`{"current":{"temperature_2m":null},"daily":null}`, "no data for Shanghai", true},
		{`<html>`, "could not be read", true},
	} {
		forecast := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, c.body) })
		expect(t, weatherAt(t, sim.GeocodingURL, forecast, "")("Shanghai"), c.failed, c.want)
	}
}
