package llm

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"bobbin/internal/config"
	"bobbin/internal/sim/modelsim"
)

func reporting(input, cached int) modelsim.Reply {
	usage := fmt.Sprintf(`{"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":1,"prompt_tokens_details":{"cached_tokens":%d}}}`, input, cached)
	return modelsim.Reply{SSE: sse(delta(`"content":"Fine."`), finish("stop"), usage, "[DONE]")}
}

func priced(name string, input, cached, output float64) config.Model {
	m := model("llm.test", name)
	m.InputPrice, m.CachedInputPrice, m.OutputPrice = input, cached, output
	return m
}

func TestEachAttemptCostsItsOwnModelsPrices(t *testing.T) {
	t.Parallel()
	c, server := simulate(t, priced("m", 2, 0.2, 10), priced("cheap", 0.07, 0.01, 0.1))
	empty := reporting(100, 50)
	empty.SSE = strings.Replace(empty.SSE, "Fine.", "", 1)
	server.Script(modelsim.InTurn(empty, empty, reporting(100, 0), reporting(10, 9999)))
	if got := complete(t, c, question()).Usage; got != (Usage{300, 100, 3, 120 + 120 + 8}) {
		t.Errorf("got %+v", got)
	}
	if got := complete(t, c, question()).Usage; got != (Usage{10, 10, 1, 12}) {
		t.Errorf("with more cached than sent, got %+v", got)
	}
}

func TestMostCostIsThatOfTheDearestModel(t *testing.T) {
	t.Parallel()
	cfg := config.Models{Model: priced("a", 0.07, 0, 0), Fallbacks: []config.Model{priced("b", 0, 0, 3)}}
	for u, want := range map[Usage]int{{}: 0, {Input: 1}: 1, {Input: 100, Output: 1}: 7, {Input: 100, Output: 5}: 15} {
		if got := MostCost(cfg, u); got != want {
			t.Errorf("%+v costs %d, want %d", u, got, want)
		}
	}
}

func TestTheEstimateFollowsReportedUsageWithinBounds(t *testing.T) {
	t.Parallel()
	history := slices.Repeat([]Message{answer("Because."), user(strings.Repeat("word ", 100))}, 40)
	for perThousandBytes, mostBytes := range map[int]int{1: 16000, 250: 16000, 400: 10200, 90000: 8200} {
		c, server := windowed(t, 4000)
		server.Script(func(r modelsim.Request) modelsim.Reply { return reporting(len(r.Raw)*perThousandBytes/1000, 0) })
		var reply Reply
		for range 15 {
			reply = complete(t, c, question(history...))
		}
		if size := len(lastBody(server)); size > mostBytes || size < mostBytes*2/3 || reply.Fullness < 0.65 || reply.Fullness > 0.85 {
			t.Errorf("at %d tokens for 1,000 bytes: %d bytes, fullness %.2f", perThousandBytes, size, reply.Fullness)
		}
		complete(t, c, Request{System: strings.Repeat("word ", 3000)}) // not refused on the scale's word alone
	}
}

func TestFullnessIsOfTheMainWindowAndCountsTheReply(t *testing.T) {
	t.Parallel()
	small := model("other.test", "small")
	small.ContextTokens = 1000
	c, server := simulate(t, anyModel(), small)
	server.Script(modelsim.InTurn(modelsim.Failure(401, "invalid_api_key", "No."), modelsim.Reply{Text: strings.Repeat("word", 1600)}))
	if got := complete(t, c, question(answer(strings.Repeat("word", 8000)), user("So?"))).Fullness; got < 0.3 || got > 0.32 {
		t.Errorf("got %.3f", got)
	}
}
