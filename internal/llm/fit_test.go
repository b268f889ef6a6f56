package llm

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"bobbin/internal/config"
	"bobbin/internal/sim/modelsim"
)

func anyMessage(t *rapid.T) Message {
	text := rapid.Custom(func(t *rapid.T) string {
		piece := rapid.SampledFrom([]string{"", " \n", "word ", "北京", "\"\x01<\u2028", "\xff", "🙂"}).Draw(t, "piece")
		return strings.Repeat(piece, rapid.SampledFrom([]int{1, 1, 20, 300, 3000}).Draw(t, "times"))
	})
	call := rapid.Custom(func(t *rapid.T) Call {
		return Call{
			ID:        rapid.SampledFrom([]string{"", "a", "b", "f.x:0", "abcDEF123", strings.Repeat("x", 50)}).Draw(t, "id"),
			Name:      rapid.SampledFrom([]string{"calc", "", "1 天气", strings.Repeat("n", 99)}).Draw(t, "name"),
			Arguments: rapid.SampledFrom([]string{"{}", "", `{"a":`, "[]", "null", `{"a":"` + strings.Repeat("x", 5000) + `"}`}).Draw(t, "arguments"),
			Result:    text.Draw(t, "result"),
		}
	})
	m := Message{
		Role: rapid.SampledFrom([]Role{User, Assistant, Assistant, ""}).Draw(t, "role"), Text: text.Draw(t, "text"),
		Calls: rapid.SliceOfN(call, 0, 3).Draw(t, "calls"),
		Echo:  json.RawMessage(rapid.SampledFrom([]string{"", "{", `{"by":"m@llm.test","field":"reasoning_content","reasoning":"` + strings.Repeat("r", 4000) + `"}`}).Draw(t, "echo")),
	}
	m.Images = slices.Repeat([]Image{picture("x")}, max(0, rapid.IntRange(-6, 3).Draw(t, "images")))
	if json.Valid(m.Echo) { // a model gets its own ids back, and makes none that it would refuse
		m.Calls = slices.DeleteFunc(m.Calls, func(c Call) bool { return len(c.ID) > 40 })
	}
	return m
}

// The server fails the test on any history that a provider would refuse.
func TestAnyHistoryGivesAValidRequestThatFits(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1")
	}
	server := modelsim.New(t)
	transport := loopback(t, server.URL())
	rapid.Check(t, func(r *rapid.T) {
		m := model("llm.test", rapid.SampledFrom([]string{"m", "mistral-large", "gemini-4"}).Draw(r, "name"))
		m.ContextTokens = rapid.IntRange(1, 60).Draw(r, "hundreds") * 100
		m.Protocol = rapid.SampledFrom([]config.Protocol{config.Native, config.Text}).Draw(r, "protocol")
		m.API = rapid.SampledFrom([]config.API{config.ChatCompletions, config.Responses}).Draw(r, "api")
		history := rapid.SliceOfN(rapid.Custom(anyMessage), 0, 12).Draw(r, "history")
		kept := []string{"Be brief."}
		for i := range history {
			if history[i].Pinned = rapid.IntRange(0, 9).Draw(r, "pin") == 9 && len(kept) < 3; history[i].Pinned || i == len(history)-1 && history[i].Text != "" {
				kept = append(kept, fmt.Sprintf("[kept %d]", i))
				history[i].Text = kept[len(kept)-1] + history[i].Text
			}
		}
		c := newClient(transport, m)
		_, err := c.Complete(t.Context(), Request{System: kept[0], History: history, Tools: testTools})
		if e, ok := errors.AsType[*Error](err); ok && e.Cause == TooLong && m.ContextTokens < 5000 {
			return
		}
		if err != nil {
			r.Fatal(err)
		}
		body := lastBody(server)
		if len(body)+(4*imageTokens-4)*strings.Count(body, "base64") > 4*m.ContextTokens || strings.Count(body, "北")*2 > m.ContextTokens {
			r.Fatalf("%d bytes in a window of %d", len(body), m.ContextTokens)
		}
		wantText(t, body, kept...)
	})
}

func windowed(t *testing.T, window int) (*Client, *modelsim.Server) {
	m := anyModel()
	m.ContextTokens = window
	return simulate(t, m)
}

func TestACutLeavesRoomSoThePrefixLasts(t *testing.T) {
	t.Parallel()
	c, server := windowed(t, 4000)
	req, cuts, prefix := question(), 0, ""
	for i := range 100 {
		req.History = append(req.History, answer("Because."), user(fmt.Sprint(i, strings.Repeat(" word", 80))))
		omitted := complete(t, c, req).Omitted
		body := lastBody(server)
		if omitted > 0 {
			cuts++
			req.History = slices.Delete(req.History, 1, 1+omitted)
		} else if wantText(t, body, prefix); t.Failed() {
			return
		}
		prefix, _, _ = strings.Cut(body, `],"model"`)
		wantText(t, body, "Why?", "!left out")
	}
	if cuts == 0 || cuts > 12 {
		t.Errorf("%d cuts in 100 turns", cuts)
	}
}

func TestResultsThatOverflowTogetherKeepBothEnds(t *testing.T) {
	t.Parallel()
	c, server := windowed(t, 4000)
	result := called("<data>" + strings.Repeat("word ", 2000) + "</data>")
	reply := complete(t, c, question(answer("Earlier."), pinned("And now?"), result, result, result))
	got := server.Requests()[0].Results()
	if size := len(lastBody(server)); len(got) != 3 || reply.Omitted != 0 || size < 15000 {
		t.Fatalf("%d results in %d bytes, %d messages omitted", len(got), size, reply.Omitted)
	}
	for _, text := range got {
		wantText(t, text, "<data>word", "left out", "word </data>")
	}
}

func TestOneHugeMessageDoesNotCostTheThreadItsMemory(t *testing.T) {
	t.Parallel()
	c, server := windowed(t, 4000)
	huge := strings.Repeat("log ", 50000)
	for _, req := range []Request{
		question(answer("Earlier."), pinned(huge)),
		question(answer("Earlier."), user(huge), answer("Read."), pinned("So?")),
	} {
		complete(t, c, req)
		wantText(t, lastBody(server), "Earlier.", "log log", "left out")
	}
}

func TestSchemasAreRewrittenForEveryProvider(t *testing.T) {
	t.Parallel()
	property := func(s string) string { return `{"properties":{"a":` + s + `},"type":"object"}` }
	for in, want := range map[string]string{
		``: `{"properties":{},"type":"object"}`,
		`{"$schema":"x","additionalProperties":false,"required":["gone"]}`:                                 `{"properties":{},"type":"object"}`,
		`{"oneOf":[` + property(`{"type":"boolean"}`) + `]}`:                                               property(`{"type":"boolean"}`),
		`{"allOf":[` + property(`true`) + `,{"required":["a"]}]}`:                                          `{"properties":{"a":{"type":"string"}},"required":["a"],"type":"object"}`,
		property(`{"type":["null","array"],"description":"d"}`):                                            property(`{"description":"d","items":{"type":"string"},"type":"array"}`),
		property(`{"const":"x","examples":["x"],"format":"uri"}`):                                          property(`{"enum":["x"],"type":"string"}`),
		property(`{"enum":[1,2]}`):                                                                         property(`{"description":"One of: [1,2]","type":"number"}`),
		property(`{"type":"integer","oneOf":[{"minimum":1},{"maximum":0}]}`):                               property(`{"anyOf":[{"minimum":1,"type":"integer"},{"maximum":0,"type":"integer"}]}`),
		`{"$defs":{"n":` + property(`{"$ref":"#/$defs/n"}`) + `},"properties":{"a":{"$ref":"#/$defs/n"}}}`: property(property(`{"properties":{},"type":"object"}`)),
	} {
		if got := string(marshal(nil, normalise(json.RawMessage(in)))); got != want {
			t.Errorf("%s\n got %s\nwant %s", in, got, want)
		}
	}
}

func TestASchemaThatUnfoldsWithoutEndIsBounded(t *testing.T) {
	t.Parallel()
	var defs []string
	for i := range 50 {
		defs = append(defs, fmt.Sprintf(`"%d":{"properties":{"a":{"$ref":"#/$defs/%d"},"b":{"anyOf":[{"$ref":"#/$defs/%[2]d"},{"$ref":"#"}]}}}`, i, i+1))
	}
	got := marshal(nil, normalise(json.RawMessage(`{"$ref":"#/$defs/0","$defs":{`+strings.Join(defs, ",")+`}}`)))
	if len(got) > 200_000 {
		t.Errorf("%d bytes", len(got))
	}
	wantText(t, string(got), "!$ref")
}

func TestToolsKeepTheirNamesForTheCaller(t *testing.T) {
	t.Parallel()
	c, server := simulate(t, anyModel())
	req := Request{History: []Message{user("Hi")}, Tools: []Tool{{Name: "files.read"}}}
	for i := range 100 {
		req.Tools = append(req.Tools, Tool{Name: fmt.Sprint(i)})
	}
	server.Script(func(r modelsim.Request) modelsim.Reply {
		return modelsim.Reply{Calls: []modelsim.Call{{Name: r.Tools[0]}}}
	})
	if got := brief(complete(t, c, req).Message); got != "|files.read {}" {
		t.Errorf("got %q", got)
	}
}
