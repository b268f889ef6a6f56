package access

import (
	"strings"
	"testing"

	"bobbin/internal/chat"
)

func TestParseNormalisesPeople(t *testing.T) {
	for text, want := range map[string]Entry{
		"everyone":                "everyone",
		"Everyone":                "everyone",
		"user:U012AB3CD":          "user:U012AB3CD",
		"user:UABCDEFGH":          "user:UABCDEFGH",
		"U012AB3CD":               "user:U012AB3CD",
		"W012AB3CD":               "user:W012AB3CD",
		"175928847299117063":      "user:175928847299117063",
		"user:175928847299117063": "user:175928847299117063",
	} {
		if got, err := Parse(" " + text); got != want || err != nil {
			t.Errorf("Parse(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestParseSaysWhyTextIsNotAPerson(t *testing.T) {
	for text, want := range map[string]string{
		"":                "not a Slack or Discord id",
		"alice":           "names are refused",
		"WENDY":           "names are refused",
		"user:alice":      "names are refused",
		"user:":           "not a Slack or Discord id",
		"C012AB3CD":       "not a Slack or Discord id",
		"U012AB3CD,U0456": "not a Slack or Discord id",
		"@alice":          "@handle",
		"<@U012AB3CD>":    "@handle",
		"@everyone":       `write "everyone"`,
		"*":               `write "everyone"`,
		"group:engineers": "groups and roles",
		"role:1234":       "groups and roles",
		"<@&1234>":        "groups and roles",
		"S012AB3CD":       "groups and roles",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q): %v; want %q", text, err, want)
		}
	}
}

func TestListHoldsItsPeopleAndTheOperator(t *testing.T) {
	for _, c := range []struct {
		list   List
		person chat.Person
		want   bool
	}{
		{nil, chat.Person{ID: "U1"}, false},
		{nil, chat.Person{Operator: true}, true},
		{List{Everyone}, chat.Person{ID: "U1"}, true},
		{List{"user:U1"}, chat.Person{ID: "U1"}, true},
		{List{"user:U1"}, chat.Person{ID: "U12", Name: "U1"}, false},
	} {
		if got := c.list.Has(c.person); got != c.want {
			t.Errorf("%v.Has(%+v) = %v", c.list, c.person, got)
		}
	}
}
