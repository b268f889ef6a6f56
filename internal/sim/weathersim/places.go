package weathersim

import (
	"fmt"
	"maps"
	"strings"
	"unicode/utf8"
)

type place struct {
	name, chinese, region, country, code, zone string
	latitude, longitude                        float64
	population                                 int
	celsius                                    float64
}

// places puts small namesakes first, so that taking the first result is a mistake.
var places = []place{
	{"Beijing", "北京", "Chongqing", "China", "CN", "Asia/Shanghai", 30.73, 108.67, 0, 9},
	{"Beijing", "北京", "Sichuan", "China", "CN", "Asia/Shanghai", 30.97, 103.94, 0, 8},
	{"Beijing", "北京市", "Beijing", "China", "CN", "Asia/Shanghai", 39.9075, 116.39723, 18_960_744, 21},
	{"Shanghai", "上海", "Shanghai", "China", "CN", "Asia/Shanghai", 31.22222, 121.45806, 22_315_474, 25},
	{"Paris", "", "Texas", "United States", "US", "America/Chicago", 33.66094, -95.55551, 24_782, 17},
	{"Paris", "巴黎", "Île-de-France", "France", "FR", "Europe/Paris", 48.85341, 2.3488, 2_138_551, 6},
	{"Bathinda", "", "Punjab", "India", "IN", "Asia/Kolkata", 30.20747, 74.93893, 285_788, 19},
	{"Bath", "", "England", "United Kingdom", "GB", "Europe/London", 51.3751, -2.36172, 94_782, -0.5},
	{"Singapore", "新加坡", "", "Singapore", "SG", "Asia/Singapore", 1.28967, 103.85007, 3_547_809, 31},
}

var unitOf = map[string]string{
	"temperature_2m": "°C", "apparent_temperature": "°C", "temperature_2m_max": "°C", "temperature_2m_min": "°C",
	"relative_humidity_2m": "%", "precipitation_probability_max": "%", "wind_speed_10m": "km/h", "weather_code": "wmo code",
}

func (p place) nameIn(language string) string {
	if language == "zh" && p.chinese != "" {
		return p.chinese
	}
	return p.name
}

// matches finds nothing for one character, whole names for two and prefixes for more.
func (p place) matches(name, area, language string) bool {
	if area != "" && !strings.EqualFold(area, p.region) && !strings.EqualFold(area, p.country) {
		return false
	}
	name, own := strings.ToLower(name), strings.ToLower(p.nameIn(language))
	length := utf8.RuneCountInString(name)
	return length == 2 && own == name || length > 2 && strings.HasPrefix(own, name)
}

func (p place) result(language string) object {
	result := object{
		"name": p.nameIn(language), "admin1": p.region, "country": p.country, "country_code": p.code,
		"timezone": p.zone, "latitude": p.latitude, "longitude": p.longitude, "population": p.population,
	}
	maps.DeleteFunc(result, func(_ string, value any) bool { return value == "" || value == 0 })
	return result
}

func (p place) current() object {
	return object{
		"time": "2027-01-02T14:45", "temperature_2m": p.celsius, "apparent_temperature": p.celsius - 1.5,
		"relative_humidity_2m": 40, "wind_speed_10m": 7.2, "weather_code": 2,
	}
}

// daily knows the chance of precipitation only for the first two days.
func (p place) daily(days int) object {
	daily := object{}
	for day := range days {
		row := object{
			"time": fmt.Sprintf("2027-01-%02d", day+2), "weather_code": 61, "precipitation_probability_max": nil,
			"temperature_2m_max": p.celsius + 2, "temperature_2m_min": p.celsius - 8,
		}
		if day < 2 {
			row["precipitation_probability_max"] = 60
		}
		for variable, value := range row {
			column, _ := daily[variable].([]any)
			daily[variable] = append(column, value)
		}
	}
	return daily
}
