package tools

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

const (
	maxCityLength = 100
	// largeCity is a population that ends the search for a better-known namesake.
	largeCity = 500_000
	// exactWeight favours a whole name over a prefix: Bath beats Bathinda, but no hamlet beats New York City.
	exactWeight = 20
)

// place is one of the geocoder's results. Any field may be missing.
type place struct {
	Name        string  `json:"name"`
	Region      string  `json:"admin1"`
	Country     string  `json:"country"`
	CountryCode string  `json:"country_code"`
	Latitude    float64 `json:"latitude"`
	Longitude   float64 `json:"longitude"`
	Population  float64 `json:"population"`
}

func (p place) String() string { return list(p.Name, p.Region, p.Country) }

// countryCodes holds the abbreviations that people use in place of a country's code.
var countryCodes = map[string]string{"UK": "GB", "USA": "US", "UAE": "AE"}

func (p place) liesIn(area string) bool {
	area = cmp.Or(countryCodes[strings.ToUpper(area)], area)
	return strings.EqualFold(area, p.Region) || strings.EqualFold(area, p.Country) || strings.EqualFold(area, p.CountryCode)
}

// locate finds the place that people most likely mean by "name" or "name, area".
func (w weather) locate(ctx context.Context, city string) (place, error) {
	if utf8.RuneCountInString(city) > maxCityLength {
		return place{}, lasting("That is too long for a city's name.")
	}
	parts := strings.Split(width.Fold.String(city)+",", ",")
	name, area := strings.TrimSpace(parts[0]), strings.TrimSpace(parts[1])
	if name == "" {
		return place{}, lasting("Name a city.")
	}
	return w.places.Load(ctx, strings.ToLower(name+","+area), func() (place, error) { return w.choose(ctx, name, area) })
}

func (w weather) choose(ctx context.Context, name, area string) (place, error) {
	found, err := w.search(ctx, name, area)
	if err != nil {
		return place{}, err
	}
	if len(found) > 0 {
		return found[0], nil
	}
	// The geocoder takes only an area's exact name. A namesake elsewhere is offered, never assumed.
	if area != "" {
		if found, err = w.search(ctx, name, ""); err != nil {
			return place{}, err
		}
	}
	if i := slices.IndexFunc(found, func(p place) bool { return p.liesIn(area) }); i >= 0 {
		return found[i], nil
	}
	advice := "Try its English name, or a larger city nearby."
	if len(found) > 0 {
		advice = fmt.Sprintf("Spell out the region or country. There are: %q.", found[:min(len(found), 5)])
	}
	return place{}, lasting(fmt.Sprintf("No place called %q was found. %s", list(name, area), advice))
}

// search returns the places of a name, the likeliest first.
func (w weather) search(ctx context.Context, name, area string) ([]place, error) {
	stem, hasSuffix := strings.CutSuffix(name, "市")
	spellings := []string{name}
	// Some Chinese cities are listed only with 市 and some only without: 北京 alone finds villages.
	if hasSuffix {
		spellings = append(spellings, stem)
	} else if language(name) == "zh" {
		spellings = append(spellings, name+"市")
	}
	var found []place
	for _, spelling := range spellings {
		var reply struct{ Results []place }
		query := url.Values{"name": {list(spelling, area)}, "count": {"20"}, "language": {language(name)}}
		if err := askOpenMeteo(ctx, w.geocoder, &reply, query); err != nil {
			return nil, err
		}
		found = append(found, reply.Results...)
		if slices.ContainsFunc(found, func(p place) bool { return p.Population >= largeCity }) {
			break
		}
	}
	weight := func(p place) float64 {
		if strings.EqualFold(strings.TrimSuffix(p.Name, "市"), stem) {
			return p.Population * exactWeight
		}
		return p.Population
	}
	slices.SortStableFunc(found, func(a, b place) int { return cmp.Compare(weight(b), weight(a)) })
	return found, nil
}

// language picks the names to search, since the geocoder looks only at those of one language.
func language(name string) string {
	has := func(scripts ...*unicode.RangeTable) bool {
		return strings.ContainsFunc(name, func(r rune) bool { return unicode.In(r, scripts...) })
	}
	switch {
	case has(unicode.Hiragana, unicode.Katakana):
		return "ja"
	case has(unicode.Han):
		return "zh"
	case has(unicode.Hangul):
		return "ko"
	case has(unicode.Cyrillic):
		return "ru"
	}
	return "en"
}

// list joins with commas, leaving out what is empty or repeats its neighbour.
func list(parts ...string) string {
	return strings.Join(slices.Compact(slices.DeleteFunc(parts, func(s string) bool { return s == "" })), ", ")
}
