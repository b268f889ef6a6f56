// Package weathersim simulates Open-Meteo's geocoder and forecasts on loopback.
// It is 21 °C in Beijing and 25 °C in Shanghai.
package weathersim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Server is a simulated Open-Meteo. It is safe for concurrent use.
type Server struct {
	GeocodingURL, ForecastURL string

	mu       sync.Mutex
	key      string
	requests []url.URL
}

type object = map[string]any

// New starts a server that lasts as long as a test, or whatever else cleans up.
func New(t interface{ Cleanup(func()) }) *Server {
	s := &Server{}
	mux := http.NewServeMux()
	mux.Handle("GET /v1/search", s.handle(search))
	mux.Handle("GET /v1/forecast", s.handle(forecast))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.GeocodingURL, s.ForecastURL = server.URL+"/v1/search", server.URL+"/v1/forecast"
	return s
}

// Config returns the lines of [tools.weather] that point the bot at this server.
func (s *Server) Config() string {
	return fmt.Sprintf("geocoding_url = %q\nforecast_url = %q\n", s.GeocodingURL, s.ForecastURL)
}

// RequireKey makes the server a commercial one.
func (s *Server) RequireKey(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.key = key
}

// Requests returns what has been asked for, in order.
func (s *Server) Requests() []url.URL {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) handle(answer func(url.Values) (object, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests = append(s.requests, *r.URL)
		key := s.key
		s.mu.Unlock()

		reply, err := answer(r.URL.Query())
		if given := r.FormValue("apikey"); given != key {
			err = fmt.Errorf("the API key %q is invalid", given)
		}
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		if err != nil {
			w.WriteHeader(http.StatusBadRequest)
			reply = object{"error": true, "reason": err.Error()}
		}
		_ = json.NewEncoder(w).Encode(reply) // fails only if the caller has gone
	}
}

func search(query url.Values) (object, error) {
	count, err := strconv.Atoi(cmp.Or(query.Get("count"), "10"))
	if err != nil || count < 1 || count > 100 {
		return nil, errors.New("count must be between 1 and 100")
	}
	name, area, _ := strings.Cut(query.Get("name"), ",")
	var results []object
	for _, p := range places {
		if len(results) < count && p.matches(name, strings.TrimSpace(area), query.Get("language")) {
			results = append(results, p.result(query.Get("language")))
		}
	}
	reply := object{"generationtime_ms": 0.5}
	if results != nil {
		reply["results"] = results
	}
	return reply, nil
}

func forecast(query url.Values) (object, error) {
	near := func(parameter string, degrees float64) bool {
		given, err := strconv.ParseFloat(query.Get(parameter), 64)
		return err == nil && math.Abs(given-degrees) < 0.1
	}
	i := slices.IndexFunc(places, func(p place) bool { return near("latitude", p.latitude) && near("longitude", p.longitude) })
	if i < 0 {
		return nil, errors.New("no simulated place has this latitude and longitude")
	}
	days, err := strconv.Atoi(cmp.Or(query.Get("forecast_days"), "7"))
	if err != nil || days < 0 || days > 16 {
		return nil, errors.New("forecast_days must be between 0 and 16")
	}
	reply := object{"timezone": "GMT"}
	if query.Get("timezone") == "auto" {
		reply["timezone"] = places[i].zone
	}
	for section, all := range map[string]object{"current": places[i].current(), "daily": places[i].daily(days)} {
		if !query.Has(section) {
			continue
		}
		values, units := object{"time": all["time"]}, object{"time": "iso8601"}
		for variable := range strings.SplitSeq(query.Get(section), ",") {
			if all[variable] == nil {
				return nil, fmt.Errorf("%q is not a %s variable", variable, section)
			}
			values[variable], units[variable] = all[variable], unitOf[variable]
		}
		reply[section], reply[section+"_units"] = values, units
	}
	return reply, nil
}
