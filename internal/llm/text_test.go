package llm

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"bobbin/internal/sim/modelsim"
)

const sum = `|calc {"expression":"1+1"}`

// textReplies maps what a model writes to what it means; "=" is the reply as it stands.
var textReplies = map[string]string{
	"Thought: Add.\nAction: calc\nAction Input: {\"expression\":\"1+1\"}":                              "Add." + sum,
	"Thought: Add.\r\nAction: calc\r\nAction Input:\r\n```json\r\n{\"expression\":\"1+1\"}\r\n```\r\n": "Add." + sum,
	"**Thought:** Add.\n**Action**: `calc`\n**Action Input:** `{\"expression\":\"1+1\"}`":              "Add." + sum,
	"Thought：先算。\nAction：calc\nAction Input：{\"expression\":\"1+1\"}":                                  "先算。" + sum,
	"思考：先算。\n行动：calc\n行动输入：1+1":                                                                        "先算。" + sum,
	"Thought: Add.\nAction: calc, Input: {\"expression\":\"1+1\"}":                                     "Add." + sum,
	"Thought: Add.\nAction: calc Input: {\"expression\":\"1+1\"}":                                      "Add." + sum,
	"Thought: Add. Action: calc Action Input: {\"expression\":\"1+1\"}":                                "Add." + sum,
	"### thought 1: Add.\n### action 1: [calc]\n### action input 1: \"1+1\"":                           "Add." + sum,
	"I will add.\nAction: calc({\"expression\":\"1+1\"})":                                              "I will add." + sum,
	"Action: calc[1+1]": sum,
	"Action:\n```json\n{\"action\":\"calc\",\"action_input\":{\"expression\":\"1+1\"}}\n```":              sum,
	"{\"thought\":\"Add.\",\"action\":\"calc\",\"action_input\":\"1+1\"}":                                 "Add." + sum,
	"```\nThought: Add.\nAction: calc\nAction Input: {\"expression\":\"1+1\"}\n```":                       "Add." + sum,
	"Thought: Add.\n```\nAction: calc\nAction Input: {\"expression\":\"1+1\"}\n```\nObservation: 3":       "Add." + sum,
	"Action: calc\nAction Input: {\"expression\":\"1+1\"}\nObservation: 3\nThought: So.\nFinal Answer: 3": sum,
	"Action: calc\nAction Input: {\"expression\":\"1+1\"}\nI will wait.\nFinal Answer: 3":                 sum,
	"Action: now\nAction: calc\nAction Input: {\"expression\":\"1+1\"}":                                   "|now {}" + sum,
	"Action: calc\nAction Input: {\"expression\":\n\"Final Answer: x. Observation: y\"}":                  "|calc {\"expression\":\n\"Final Answer: x. Observation: y\"}",
	"Action: calc\nAction Input: ```json\n{\"expression\": \"1+\n```":                                     `|calc {"expression": "1+`,
	"Thought: Try.\nAction: drop tables\nAction Input: {}":                                                "Try.|drop tables {}",
	"Thought: Done.\nFinal Answer: It is 2.":                                                              "It is 2.",
	"Thought: Done. Final Answer: **2**":                                                                  "**2**",
	"**Final Answer: 2**":                                                                                 "2",
	"**Final Answer**：二":                                                                                  "二",
	"Observation: 2\nThought: Done.\nAnswer: 2":                                                           "2",
	"Thought: Easy.\nAction: None\nAction Input: None\nFinal Answer: 2":                                   "2",
	"Thought: Easy.\nAction: Final Answer\nAction Input: It is 2.":                                        "It is 2.",
	"```\nThought: Done.\nFinal Answer: 2\n```":                                                           "2",
	"Thought: It is 2.":                   "It is 2.",
	"One and one.\n\n**Final answer:** 2": "One and one.\n\n2",
	"Final Answer: Write:\nAction: calc\nAction Input: {}\nObservation: 1": "Write:\nAction: calc\nAction Input: {}\nObservation: 1",
	"It is 2.": "=",
	"Write this:\n```\nAction: calc\nAction Input: {}\n```":         "=",
	"```\nAction: calc\nAction Input: {}\n```\nThat is the format.": "=",
	"```yaml\naction: calc\ninput: 1\n```":                          "=",
	"Report\nObservation: the disk is full\nAction: restart it":     "=",
	"Use `Action: calc`, then the final answer: it follows.":        "=",
	"Steps:\n- Thought: plan\n- Action: calc\n- Final Answer: tell": "=",
	`{"name":"Ann","input":1}`:                                      "=",
}

// streamText feeds a text to an output in chunks of n characters.
func streamText(text string, n int, out *output) (m Message, drafts []string) {
	out.draft, out.tools = &draft{show: func(d string) { drafts = append(drafts, d) }}, newClient(nil, anyModel()).toolset(testTools)
	for chunk := range slices.Chunk([]rune(text), n) {
		if out.write(string(chunk)); out.enough() {
			break
		}
	}
	reply, _ := out.reply("")
	return reply.Message, drafts
}

func TestTextProtocolTakesWhatModelsWrite(t *testing.T) {
	t.Parallel()
	for text, want := range textReplies {
		if want == "=" {
			want = text
		}
		for _, n := range []int{1, 3, 8, 1000} {
			m, drafts := streamText(text, n, &output{labelled: true})
			if brief(m) != want {
				t.Errorf("%q in chunks of %d:\n got %q\nwant %q", text, n, brief(m), want)
				break
			}
			for _, label := range []string{"Thou", "Act", "Inp", "Obs", "Fin", "思考", "行动", "calc"} {
				if shown := strings.Join(drafts, "|"); strings.Contains(shown, label) && !strings.Contains(m.Text, label) {
					t.Errorf("%q showed %q", text, shown)
				}
			}
		}
	}
}

func TestThinkTags(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"<think>secret</think>Hi":                             "Hi",
		"\n<think>\nsecret `</think>` secret\n</think>\n\nHi": "Hi",
		"<thinking> secret </thinking>\nHi":                   "Hi",
		"<think> secret </think> Hi":                          "Hi",
		"<think></think><think>secret</think>\n</think>Hi":    "Hi",
		"Hi\n<think>secret</think>there":                      "Hi\nthere",
		"<think>secret</think>End with </think>\nalways":      "End with </think>\nalways",
		"<think>\nsecret":                                     "",
		"unopened\n</think>\n\nHi":                            "Hi",
		"unopened.</think>Hi":                                 "Hi",
		"Models wrap it in <think> and </think>\ntags.":       "=",
		"<think> and </think> are tags.":                      "=",
		"<think> opens reasoning.":                            "=",
		"</think> ends it.":                                   "=",
		"It ends with </think>":                               "=",
		"Strip `</think>` first.":                             "=",
		"```\n<think>\nx\n</think>\n```":                      "=",
		"```\nx\n</think>\n```":                               "=",
		"Like so:\n<think>\nx\n</think>\nSee?":                "=",
		"a < b, <b>c</b> <thi":                                "=",
		"    indented\n    code":                              "=",
	} {
		if want == "=" {
			want = text
		}
		for _, n := range []int{1, 3, 1000} {
			m, drafts := streamText(text, n, &output{})
			if shown := strings.Join(drafts, "|"); m.Text != want || strings.Contains(shown, "sec") || !strings.Contains(want, "<") && strings.Contains(shown, "<") {
				t.Errorf("%q in chunks of %d: got %q after drafts %q", text, n, m.Text, shown)
			}
		}
	}
}

func TestAModelKnownToThinkFirstShowsNoReasoning(t *testing.T) {
	t.Parallel()
	c, server := simulate(t, anyModel())
	server.Script(modelsim.InTurn(modelsim.Reply{Text: "a long secret\n</think>\nHi"}))
	complete(t, c, question())
	req := question()
	req.Draft = func(text string) { wantText(t, text, "!a long") }
	if got := complete(t, c, req).Message.Text; got != "Hi" {
		t.Errorf("got %q", got)
	}
}

func FuzzTextProtocol(f *testing.F) {
	for text := range textReplies {
		f.Add(text, uint8(3))
	}
	f.Add("<think>a</think>Final Answer: b\n</think>\nc", uint8(0))
	f.Fuzz(func(t *testing.T, text string, n uint8) {
		m, drafts := streamText(text, int(n)+1, &output{labelled: true})
		if all := brief(m) + strings.Join(drafts, ""); !utf8.ValidString(all) {
			t.Errorf("a character was cut in %q", all)
		}
		for _, call := range m.Calls {
			if call.ID == "" || call.Arguments == "" {
				t.Errorf("an incomplete call: %+v", call)
			}
		}
		if got := parseText("Thought: So.\nFinal Answer:\n"+text, nil); got.text != tidy(text) || len(got.calls) > 0 {
			t.Errorf("an answer became %+v", got)
		}
		if got := parseText(text, nil); !strings.ContainsAny(text, ":：") && got.text != tidy(text) {
			t.Errorf("plain prose became %+v", got)
		}
	})
}
