package llm

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"bobbin/internal/config"
	"bobbin/internal/sim/modelsim"
)

func recording(t *testing.T, name string) string {
	data, err := os.ReadFile("testdata/llama/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

const (
	paris = `"function":{"name":"get_weather","arguments":"{\"city\":\"Paris\"}"}`
	rome  = `"function":{"name":"get_weather","arguments":"{\"city\":\"Rome\"}"}`

	wantParis = `|get_weather {"city":"Paris"}`
	wantBoth  = wantParis + `|get_weather {"city":"Rome"}`
)

// Each case replays a provider's stream, and then sends the step back with its results.
func TestProviders(t *testing.T) {
	t.Parallel()
	for _, p := range []struct {
		name, host, model, stream string
		want                      string
		usage                     Usage
		cut                       bool
		next                      []string // in the next request
	}{
		{name: "llama.cpp text", stream: recording(t, "text.sse"), want: "Let me check.", usage: Usage{35, 0, 3, 0}, cut: true},
		{name: "llama.cpp call", stream: recording(t, "tools-auto.sse"), want: `Let me check.|get_weather {"city": "Paris"}`, usage: Usage{380, 2, 18, 0},
			next: []string{`"tool_call_id":"99gH6V42GbVEk336Fd5flEN54gx7ygen"`, `"max_tokens":8192`, "!temperature", "!reasoning", "!tool_choice"}},
		{name: "llama.cpp cut call", stream: recording(t, "tools-truncated.sse"), want: `Let me check.|get_weather {"city": "Par`, usage: Usage{380, 379, 13, 0}, cut: true,
			next: []string{`"arguments":"{}"`}},
		{name: "OpenAI through a proxy", model: "gpt-6-luna", want: wantBoth, usage: Usage{9, 4, 2, 0},
			stream: sse(calls(`{"index":0,"id":"a","function":{"name":"get_weather","arguments":""}}`), calls(`{"index":1,"id":"b",`+rome+`}`),
				calls(`{"index":0,"function":{"arguments":"{\"city\":\"Paris\"}"}}`), finish("tool_calls"),
				`{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":2,"prompt_tokens_details":{"cached_tokens":4}}}`, "[DONE]"),
			next: []string{`"reasoning_effort":"none"`, `"max_completion_tokens":8192`, `!"max_tokens"`, `"include_usage":true`}},
		{name: "OpenAI refusal", stream: sse(delta(`"content":null,"refusal":"No."`), finish("stop")), want: "No."},
		{name: "Azure", host: "x.openai.azure.com", want: "Hi", next: []string{"max_completion_tokens"},
			stream: sse(`{"choices":[],"prompt_filter_results":[]}`, `{"choices":[{"content_filter_results":{}}]}`, delta(`"content":"Hi"`), finish("stop"))},
		{name: "Anthropic", want: "|now {}", stream: sse(calls(`{"index":1,"id":"toolu_1","function":{"name":"now","arguments":""}}`), finish("tool_calls"))},
		{name: "Gemini", model: "gemini-3.8-flash", want: wantBoth, usage: Usage{5, 0, 25, 0},
			stream: sse(calls(`{`+paris+`}`), calls(`{"extra_content":{"google":{"thought_signature":"SIG"}}}`), calls(`{"id":"",`+rome+`}`),
				`{"choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":5,"completion_tokens":3,"total_tokens":30}}`),
			next: []string{`Paris\"}"},"extra_content":{"google":{"thought_signature":"SIG"}}}`, `Rome\"}"}}]`, `"name":"get_weather"},{"role":"tool"`, "!skip_thought"}},
		{name: "Gemini, signature first", want: wantParis, next: []string{`"thought_signature":"SIG"`},
			stream: sse(calls(`{"index":0,"extra_content":{"google":{"thought_signature":"SIG"}}}`), calls(`{"index":0,"id":"a",`+paris+`}`), finish("stop"))},
		{name: "gateway, all at index 0", want: wantBoth, stream: sse(calls(`{"index":0,"id":"a",`+paris+`}`), calls(`{"index":0,"id":"b",`+rome+`}`), finish("tool_calls"))},
		{name: "gateway, no ids", want: wantBoth, stream: sse(calls(`{"index":0,`+paris+`}`), calls(`{"index":0,`+rome+`}`), finish("tool_calls"))},
		{name: "gateway, one id", want: wantBoth, stream: sse(calls(`{"index":0,"id":"a",`+paris+`},{"index":1,"id":"a",`+rome+`}`), finish("tool_calls"))},
		{name: "DeepSeek", want: wantParis, usage: Usage{7, 6, 1, 0},
			stream: strings.Repeat(": keep-alive\n\n", 500) + sse(delta(`"reasoning_content":"hm"`), delta(`"reasoning_content":"m"`), calls(`{"index":0,"id":"a",`+paris+`}`),
				`{"choices":[{"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":7,"completion_tokens":1,"prompt_cache_hit_tokens":6}}`),
			next: []string{`"reasoning_content":"hmm"`, `"content":"Earlier.","reasoning_content":""`}},
		{name: "DeepSeek answer", want: "Hi", stream: sse(delta(`"reasoning_content":"hmm"`), delta(`"content":"Hi"`), finish("stop")),
			next: []string{`"content":"Hi","reasoning_content":""`, "!hmm"}},
		{name: "Qwen", want: wantParis, stream: sse(calls(`{"index":0,"id":"a","function":{"name":"get_weather","arguments":"{\"city\":"}}`),
			calls(`{"index":0,"id":"","function":{"name":"","arguments":"\"Paris\"}"}}`), calls(`{"index":0,"id":"","function":{"arguments":null}}`), finish("tool_calls"))},
		{name: "Kimi", model: "kimi-k3", want: wantParis, usage: Usage{8, 2, 3, 0}, next: []string{`"tool_call_id":"functions.get_weather:0"`, `"reasoning_content":""`},
			stream: sse(calls(`{"index":0,"id":"functions.get_weather:0",`+paris+`}`), `{"choices":[{"finish_reason":"tool_calls","usage":{"prompt_tokens":8,"completion_tokens":3,"cached_tokens":2}}]}`)},
		{name: "OpenRouter", model: "anthropic/claude-sonnet-5.5", want: wantParis,
			stream: ": OPENROUTER PROCESSING\n\n" + sse(delta(`"reasoning":"a","reasoning_details":[{"type":"reasoning.text","index":0,"text":"a","signature":""}]`),
				delta(`"reasoning":"b","reasoning_details":[{"type":"reasoning.text","index":0,"text":"b"}]`),
				delta(`"reasoning":null,"reasoning_details":[{"type":"reasoning.text","index":0,"signature":"S"},{"type":"reasoning.encrypted","index":0,"data":"D"}]`),
				calls(`{"index":0,"id":"a",`+paris+`}`), finish("tool_calls")),
			next: []string{`"reasoning_details":[{"index":0,"signature":"S","text":"ab","type":"reasoning.text"},{"data":"D","index":0,"type":"reasoning.encrypted"}]`, `!"reasoning":`, `"cache_control":{"type":"ephemeral"}`}},
		{name: "Groq", want: wantParis, usage: Usage{4, 0, 2, 0}, next: []string{`"reasoning":"hmm"`, "!reasoning_content"},
			stream: sse(delta(`"reasoning":"hmm"`), calls(`{"index":0,"id":"a",`+paris+`}`), `{"choices":[{"finish_reason":"tool_calls"}],"x_groq":{"usage":{"prompt_tokens":4,"completion_tokens":2}}}`)},
		{name: "Mistral", host: "api.mistral.ai", want: "Hi" + wantBoth, next: []string{"!stream_options", "!hmm", `!"null"`},
			stream: sse(delta(`"content":[{"type":"thinking","thinking":[{"type":"text","text":"hmm"}]},{"type":"text","text":"Hi"}]`),
				calls(`{"id":"null","index":0,"function":{"name":"get_weather","arguments":{"city":"Paris"}}},{"id":"null","index":1,`+rome+`}`), finish("tool_calls"))},
		{name: "LM Studio, call left in the text", want: "Wait." + wantParis,
			stream: sse(delta(`"content":"Wait.\n<tool_call>\n{\"name\":\"get_weather\",\"arguments\":{\"city\":\"Paris\"}}\n</tool_call>"`), finish("stop"))},
		{name: "vLLM without a reasoning parser", want: "Hi", stream: sse(delta(`"content":"hmm\n</thi"`), delta(`"content":"nk>\n\nHi"`), finish("stop"))},
		{name: "not streamed", want: "Hi" + wantParis, usage: Usage{3, 0, 1, 0},
			stream: "{\n \"error\": null,\n \"choices\": [{\"message\":{\"content\":\"Hi\",\"tool_calls\":[{\"id\":\"a\"," + paris + "}]},\n\"finish_reason\":\"tool_calls\"}],\"usage\":{\"prompt_tokens\":3,\"completion_tokens\":1}\n}"},
		{name: "odd framing", want: "Hi", stream: "\uFEFFdata:" + delta(`"content":"Hi"`) + "\r\n\r\nevent: ping\r\ndata: ping\r\ndata:\r\n" +
			`data: {"error":null,"choices":null}` + "\r\ndata: " + finish("stop")},
	} {
		t.Run(p.name, func(t *testing.T) {
			c, server := simulate(t, model(cmp.Or(p.host, "llm.test"), cmp.Or(p.model, "m")))
			server.Script(modelsim.InTurn(modelsim.Reply{SSE: p.stream}, modelsim.Reply{Text: "Done."}))
			req := question(answer("Earlier."), user("And now?"))
			reply := complete(t, c, req)
			m := reply.Message
			if cut := reply.Truncated || len(m.Calls) > 0 && m.Calls[0].Cut; brief(m) != p.want || cut != p.cut {
				t.Errorf("got %q, cut %v; want %q", brief(m), cut, p.want)
			}
			if p.usage != (Usage{}) && reply.Usage != p.usage || reply.Usage.Input == 0 || reply.Usage.Output == 0 {
				t.Errorf("usage %+v, want %+v or else an estimate", reply.Usage, p.usage)
			}
			req.History = append(req.History, m)
			complete(t, c, req)
			wantText(t, lastBody(server), p.next...)
		})
	}
}

func TestEchoGoesOnlyWhereItIsGood(t *testing.T) {
	t.Parallel()
	c, server := simulate(t, anyModel())
	signed := sse(delta(`"reasoning_details":[{"type":"reasoning.text","text":"hmm","signature":"SIG"}]`), calls(`{"id":"a",`+paris+`}`), finish("tool_calls"))
	server.Script(modelsim.InTurn(modelsim.Reply{SSE: signed}, modelsim.Reply{Text: "Done."}))
	step := complete(t, c, question(answer("Earlier."), user("Now?"))).Message
	same := question(answer("Earlier."), user("Now?"), step)
	noTools := same
	noTools.Tools = nil
	for name, req := range map[string]Request{
		"SIG":                same,
		"after the run":      question(answer("Earlier."), user("Now?"), step, answer("So."), user("Next?")),
		"after trimming":     question(user("Now?"), step),
		"with tools changed": noTools,
	} {
		complete(t, c, req)
		if strings.Contains(lastBody(server), "SIG") != (name == "SIG") {
			t.Errorf("%s: %s", name, lastBody(server))
		}
	}
	other, server := simulate(t, model("llm.test", "gemini-4-argon"))
	complete(t, other, same)
	wantText(t, lastBody(server), "!SIG", "!hmm", "skip_thought_signature_validator")
}

func TestLearnsFromRefusals(t *testing.T) {
	t.Parallel()
	for _, l := range []struct{ model, refusal, accepts string }{
		{"m", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.", `"max_completion_tokens"`},
		{"o3", "extra_forbidden: max_completion_tokens", `"max_tokens"`},
		{"gpt-6.9", "Function tools with reasoning_effort are not supported", `"reasoning_effort":"none"`},
		{"m", "Extra inputs are not permitted: stream_options", "!stream_options"},
		{"anthropic/x", "Unknown field cache_control", "!cache_control"},
		{"m", "The reasoning_content in the thinking mode must be passed back to the API.", `"reasoning_content":""`},
		{"kimi-k3", "property 'reasoning_content' is unsupported", "!reasoning_content"},
		{"m", "Function call is missing a thought_signature in functionCall parts.", "skip_thought_signature_validator"},
		{"m", "Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9.", "!call_1"},
		{"m", "max_tokens is too large: 8192. This model supports at most 4096 completion tokens", `"max_tokens":4096`},
		{"m", "This model's maximum context length is 4096 tokens. However, you requested 8400 tokens", `"max_tokens":1024`},
	} {
		c, server := simulate(t, model("llm.test", l.model))
		server.Script(func(r modelsim.Request) modelsim.Reply {
			if bare, absent := strings.CutPrefix(l.accepts, "!"); strings.Contains(r.Raw, bare) == absent {
				return modelsim.Failure(400, "invalid_request_error", l.refusal)
			}
			return modelsim.Reply{Text: "Done."}
		})
		complete(t, c, question(called("1")))
		complete(t, c, question(called("1")))
		if n := len(server.Requests()); n != 3 {
			t.Errorf("%s: %d requests, want one refusal and two replies", l.refusal, n)
		}
	}
}

func TestDropsReasoningThatIsRefusedOnce(t *testing.T) {
	t.Parallel()
	c, server := simulate(t, anyModel())
	server.Script(modelsim.InTurn(
		modelsim.Reply{SSE: sse(delta(`"reasoning_details":[{"signature":"SIG"}]`), calls(`{"id":"a",`+paris+`}`), finish("tool_calls"))},
		modelsim.Failure(400, "invalid_request_error", "The block is bound to a different conversation"), modelsim.Reply{Text: "Done."}))
	req := question(complete(t, c, question()).Message)
	complete(t, c, req)
	wantText(t, lastBody(server), "!SIG")
	complete(t, c, req)
	wantText(t, lastBody(server), "SIG")
}

func TestOperatorsAddHeadersAndFields(t *testing.T) {
	t.Parallel()
	m := model("llm.test", "gpt-6-luna")
	m.Headers = map[string]string{"X-Team": "blue"}
	m.Body = map[string]any{"thinking": map[string]any{"type": "disabled"}, "max_tokens": 50, "stream": false, "tool_choice": "auto"}
	c, server := simulate(t, m)
	complete(t, c, Request{History: []Message{user("Hi")}})
	wantText(t, lastBody(server), `"thinking":{"type":"disabled"}`, `"max_tokens":50`, "!max_completion", `"stream":true`, "!tool")
	if h := server.Requests()[0].Header; h.Get("X-Team") != "blue" || h.Get("Authorization") != "Bearer "+testKey {
		t.Errorf("headers: %v", h)
	}
}

func TestEveryProtocolAndAPIReadsTheOthersHistory(t *testing.T) {
	t.Parallel()
	req := question()
	for _, host := range []string{"api.openai.com", "llm.test"} {
		for _, protocol := range []config.Protocol{config.Native, config.Text} {
			m := model(host, "gpt-6-luna")
			m.Protocol = protocol
			c, server := simulate(t, m)
			server.Script(func(r modelsim.Request) modelsim.Reply {
				reply := modelsim.Reply{Text: strings.Join(r.Results(), " ")}
				if len(r.Results()) == 0 {
					reply = modelsim.Reply{Text: "先查气温。", Calls: []modelsim.Call{{Name: "get_weather", Arguments: `{"city":"北京"}`}, {Name: "now", Arguments: "{}"}}}
				}
				if protocol == config.Text {
					return reply.InTextProtocol()
				}
				return reply
			})
			step := complete(t, c, req).Message
			if got := brief(step); got != `先查气温。|get_weather {"city":"北京"}|now {}` {
				t.Fatalf("%s, %s: %s", host, protocol, got)
			}
			step.Calls[0].Result, step.Calls[1].Result = "21°", "noon"
			req.History = append(req.History, step)
			last := complete(t, c, req).Message
			req.History = append(req.History, last, user("Again?"))
			sent := server.Requests()[1]
			if last.Text != "21° noon" || (sent.Path == "/v1/responses") != (host == "api.openai.com") || (len(sent.Tools) == 0) != (protocol == config.Text) {
				t.Errorf("%s, %s: answered %q to %s %s", host, protocol, last.Text, sent.Path, sent.Raw)
			}
		}
	}
}

func TestResponsesSendsItemsBackWhileTheyHold(t *testing.T) {
	t.Parallel()
	items := []string{
		`{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"SEALED"}`,
		`{"type":"message","id":"msg_1","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"Wait."}]}`,
		`{"type":"function_call","id":"fc_1","call_id":"c","name":"calc","arguments":"{}"}`,
	}
	events := []string{`{"type":"response.reasoning_summary_text.delta","delta":"hmm"}`}
	for _, item := range items {
		events = append(events, `{"type":"response.output_item.done","item":`+item+`}`)
	}
	events = append(events, `{"type":"response.completed","response":{"error":null,"usage":{"input_tokens":9,"output_tokens":3,"input_tokens_details":{"cached_tokens":2}}}}`)
	c, server := simulate(t, model("api.openai.com", "gpt-6-astra"))
	server.Script(modelsim.InTurn(
		modelsim.Reply{SSE: sse(`{"type":"response.failed","response":{"error":{"code":"server_error","message":"Oops"}}}`)},
		modelsim.Reply{SSE: "event: error\n" + sse(`{"type":"error","code":"rate_limit_exceeded","message":"Slow"}`)},
		modelsim.Reply{SSE: sse(events...)}, modelsim.Reply{Text: "Half", Truncated: true}))
	reply := complete(t, c, question())
	if brief(reply.Message) != "Wait.|calc {}" || reply.Usage != (Usage{9, 2, 3, 0}) {
		t.Errorf("got %+v", reply)
	}
	if !complete(t, c, question(reply.Message)).Truncated {
		t.Error("an incomplete response is not marked")
	}
	wantText(t, lastBody(server), strings.Join(items, ","), `"store":false`, `"strict":false`, "reasoning.encrypted_content", `"max_output_tokens":8192`)
	reply.Message.Text = "[redacted]"
	complete(t, c, question(reply.Message))
	wantText(t, lastBody(server), "!SEALED", "!Wait.", `"phase":"commentary"`)
}
