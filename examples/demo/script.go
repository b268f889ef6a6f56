package main

import (
	"regexp"
	"strings"
	"time"

	"bobbin/internal/sim/modelsim"
)

const menu = `**I am scripted**, not a real model. The bot around me is real: its loop, tools, store and approvals. I know these questions:

` + questions

const questions = `- How much warmer is Shanghai than Beijing?
- What is 1234 * 5678? (or any other sum)
- How does Bobbin work?
- Deploy v1.2.3`

const tour = `## How Bobbin works

Each question goes round a loop until there is an answer:

1. **Think.** The model reads the thread and says what it needs.
2. **Act.** The bot runs those tools, side by side. A write waits for approval.
3. **Observe.** The results are stored, and the model reads them.

| If this happens | Bobbin does this |
|---|---|
| It crashes mid-turn | Goes on from the last stored step |
| A message comes twice | Answers once |
| You press **Stop** | Ends the turn at once |

Open **Threads** to see each step of this conversation. To talk to a real model, run:

` + "```sh\nOPENAI_API_KEY=... go run ./cmd/bot\n```"

// thinkTime makes each step last long enough to be seen.
const thinkTime = 500 * time.Millisecond

var (
	sum     = regexp.MustCompile(`\(*\d[\d.() ]*[-+*/^][-+*/^\d.() ]*[\d)]`)
	release = regexp.MustCompile(`\bv\d+(\.\d+)*`)
	marking = regexp.MustCompile(`</?untrusted_data[^>]*>`)
	celsius = regexp.MustCompile(`(-?\d+(?:\.\d+)?) ?°C`)
)

// script is the model. What it says of a tool's result, it takes from that result.
func script(r modelsim.Request) modelsim.Reply {
	text := r.LastUserText()
	question := strings.ToLower(text[strings.LastIndex(text, "]\n")+1:]) // without the heading that names the asker
	var results []string
	for _, marked := range r.Results() {
		results = append(results, strings.TrimSpace(marking.ReplaceAllString(marked, "")))
	}
	reply := modelsim.Reply{Text: menu}
	switch {
	case strings.Contains(question, "shanghai") && strings.Contains(question, "beijing"):
		reply = compare(results)
	case strings.Contains(question, "deploy") && release.MatchString(question):
		reply = deploy(release.FindString(question), results)
	case sum.MatchString(question):
		reply = calculate(sum.FindString(question), results)
	case strings.Contains(question, "how does"):
		reply.Text = tour
	}
	reply.Delay = thinkTime
	return reply
}

func call(tool, argument, value string) modelsim.Call {
	return modelsim.Call{Name: tool, Arguments: `{"` + argument + `": "` + value + `"}`}
}

func compare(results []string) modelsim.Reply {
	if len(results) == 0 {
		return modelsim.Reply{Text: "I need both temperatures first.", Calls: []modelsim.Call{call("get_weather", "city", "Shanghai"), call("get_weather", "city", "Beijing")}}
	}
	shanghai, beijing := celsius.FindStringSubmatch(results[0]), celsius.FindStringSubmatch(results[1])
	switch {
	case shanghai == nil || beijing == nil:
		return modelsim.Reply{Text: "I could not get the weather."}
	case len(results) == 2:
		return modelsim.Reply{Text: "Now the difference.", Calls: []modelsim.Call{call("calc", "expression", shanghai[1]+" - "+beijing[1])}}
	}
	return modelsim.Reply{Text: "Shanghai is **" + results[2] + " °C warmer** than Beijing: " + shanghai[0] + " against " + beijing[0] + ". (This weather is simulated.)"}
}

func calculate(expression string, results []string) modelsim.Reply {
	if len(results) == 0 {
		return modelsim.Reply{Text: "The calculator is surer than I am.", Calls: []modelsim.Call{call("calc", "expression", expression)}}
	}
	return modelsim.Reply{Text: "`" + expression + "` gives **" + results[0] + "**"}
}

func deploy(version string, results []string) modelsim.Reply {
	switch {
	case len(results) == 0:
		return modelsim.Reply{Text: "This is a write, so it needs your approval.", Calls: []modelsim.Call{call("deploy", "version", version)}}
	case strings.HasSuffix(results[0], deployed):
		return modelsim.Reply{Text: "You approved, so the `deploy` tool ran once for **" + version + "**. It is only pretend: nothing has changed."}
	}
	return modelsim.Reply{Text: "I did not deploy " + version + ". " + results[0]}
}
