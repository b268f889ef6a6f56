package tools

import "fmt"

// forecast is Open-Meteo's reply, in °C and km/h. Any value may be null, and any array short.
type forecast struct {
	Current struct {
		Time        string   `json:"time"`
		Temperature *float64 `json:"temperature_2m"`
		FeelsLike   *float64 `json:"apparent_temperature"`
		Humidity    *float64 `json:"relative_humidity_2m"`
		Wind        *float64 `json:"wind_speed_10m"`
		Code        *float64 `json:"weather_code"`
	} `json:"current"`
	Daily struct {
		Time          []string   `json:"time"`
		Code          []*float64 `json:"weather_code"`
		Low           []*float64 `json:"temperature_2m_min"`
		High          []*float64 `json:"temperature_2m_max"`
		Precipitation []*float64 `json:"precipitation_probability_max"`
	} `json:"daily"`
}

// lines words what is known, and leaves out the rest.
func (f forecast) lines() []string {
	var lines []string
	add := func(when string, facts ...string) {
		if text := list(facts...); text != "" {
			lines = append(lines, when+": "+text)
		}
	}
	now, days := f.Current, f.Daily
	when := "Now"
	if now.Time != "" {
		when += " (" + now.Time + " local time)"
	}
	add(when, reading("%g°C", now.Temperature), sky(now.Code), reading("feels like %g°C", now.FeelsLike),
		reading("humidity %g%%", now.Humidity), reading("wind %g km/h", now.Wind))
	for i, day := range days.Time {
		add(day, sky(at(days.Code, i)), reading("low %g°C", at(days.Low, i)), reading("high %g°C", at(days.High, i)),
			reading("chance of precipitation %g%%", at(days.Precipitation, i)))
	}
	return lines
}

func at(values []*float64, i int) *float64 {
	if i >= len(values) {
		return nil
	}
	return values[i]
}

func reading(format string, value *float64) string {
	if value == nil {
		return ""
	}
	return fmt.Sprintf(format, *value)
}

func sky(code *float64) string {
	if code == nil {
		return ""
	}
	return wmoCodes[int(*code)]
}

var wmoCodes = map[int]string{
	0: "clear", 1: "mostly clear", 2: "partly cloudy", 3: "overcast", 45: "fog", 48: "freezing fog",
	51: "light drizzle", 53: "drizzle", 55: "dense drizzle", 56: "light freezing drizzle", 57: "freezing drizzle",
	61: "light rain", 63: "rain", 65: "heavy rain", 66: "light freezing rain", 67: "freezing rain",
	71: "light snow", 73: "snow", 75: "heavy snow", 77: "snow grains",
	80: "light showers", 81: "showers", 82: "violent showers", 85: "light snow showers", 86: "snow showers",
	95: "thunderstorm", 96: "thunderstorm with hail", 99: "thunderstorm with heavy hail",
}
