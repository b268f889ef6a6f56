package lenient

import (
	"reflect"
	"testing"
)

func TestAFieldOfAnotherShapeCostsOnlyItself(t *testing.T) {
	type item struct{ ID, Text string }
	type page struct {
		Items []item
		Next  string `json:"next_cursor"`
	}
	for data, want := range map[string]page{
		`{"items":[{"id":"1","text":"caf\u00e9"}],"next_cursor":"n"}`:                     {[]item{{"1", "café"}}, "n"},
		`{"items":[{"id":"1"},{"text":{"new":1},"id":"2"},{"id":"3"}],"next_cursor":"n"}`: {[]item{{ID: "1"}, {ID: "2"}, {ID: "3"}}, "n"},
		`{"items":"none","next_cursor":"n"}`:                                              {Next: "n"},
		"{\"items\":[{\"text\":\"a\xffb\\ud83d\"}]}":                                      {Items: []item{{Text: "a\uFFFDb\uFFFD"}}},
	} {
		var got page
		if err := Decode([]byte(data), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %+v, %v", data, got, err)
		}
	}
	for _, data := range []string{``, `{"items":[`, `<html>`, `[]`, `{} x`} {
		if Decode([]byte(data), new(page)) == nil {
			t.Errorf("%q was accepted", data)
		}
	}
}
