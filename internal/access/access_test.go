package access

import (
	"slices"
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
		"Asker":                   "asker",
		"group:Engineers":         "group:engineers",
		"Role: @Head Mods":        "group:head mods",
		"role:1234":               "group:1234",
		"group:S012AB3CD":         "group:S012AB3CD",
		"group:SUPPORT":           "group:support",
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
		"role:@everyone":  `write "everyone"`,
		"group:":          "its name or id",
		"role:<@&1234>":   "its name or id",
		"<@&1234>":        "its name or id",
		"S012AB3CD":       "its name or id",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q): %v; want %q", text, err, want)
		}
	}
}

func TestListNamesItsPeopleAndAlsoHasTheOperator(t *testing.T) {
	ada := chat.Member{Person: chat.Person{ID: "U1", Name: "U2"}, Standing: chat.Standing{Groups: []string{"S01", "ops"}}}
	for entry, want := range map[Entry]bool{
		Everyone: true, "user:U1": true, "group:ops": true, "group:s01": true,
		Asker: false, "user:U12": false, "user:U2": false, "group:op": false, "group:U1": false,
	} {
		if list := (List{entry}); list.Names(ada) != want || list.Has(ada) != want {
			t.Errorf("%s: Names is %v and Has is %v", entry, list.Names(ada), list.Has(ada))
		}
	}
	operator := chat.Member{Person: chat.Person{Operator: true}}
	if !List(nil).Has(operator) || List(nil).Names(operator) {
		t.Error("an empty list must have the operator without naming them")
	}
}

func TestForPutsTheAskerOnACopy(t *testing.T) {
	list := List{Asker, "group:ops", Asker}
	if got := list.For("U1"); !slices.Equal(got, List{"user:U1", "group:ops", "user:U1"}) || list[0] != Asker {
		t.Errorf("got %v from %v", got, list)
	}
}

func TestAChannelFitsMoreCloselyThanItsKind(t *testing.T) {
	for _, c := range []struct {
		places   Places
		thread   chat.Thread
		category string
		want     int
	}{
		{Places{"7", "C1"}, chat.Thread{Channel: "C1"}, "7", 2},
		{Places{"7"}, chat.Thread{Channel: "C1"}, "7", 1},
		{Places{Direct}, chat.Thread{Channel: "D1", Direct: true}, "", 1},
		{Places{Direct, "C2"}, chat.Thread{Channel: "C1"}, "", 0},
	} {
		if got := c.places.Fit(c.thread, c.category); got != c.want {
			t.Errorf("%v.Fit(%+v, %q) = %d", c.places, c.thread, c.category, got)
		}
	}
}
