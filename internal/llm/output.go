package llm

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A reply is cut off past these, whatever limit the server was given.
const (
	maxOutput = 4 << 20 // bytes
	maxCalls  = 256
)

// draft passes a reply's visible text on when it changes.
type draft struct {
	show func(string)
	last string
}

func (d *draft) set(text string) {
	if d.show != nil && text != d.last {
		d.last = text
		d.show(text)
	}
}

// output collects what the model sends in one attempt, whichever API brings it.
type output struct {
	draft    *draft
	tools    toolset
	labelled bool // it is in the text protocol

	think    thinkFilter
	parsed   parsed // the text protocol's latest reading,
	parsedAt int    // and the length of the text then

	calls       []Call
	echo        echo
	finish      string
	usage       Usage
	size        int // bytes generated
	wide        int // of those, the bytes that follow a character's first
	overflowing bool
	ollama      bool // it bears Ollama's fingerprint
}

// hide counts reasoning that came apart from the text.
func (o *output) hide(bytes int) {
	if bytes > 0 {
		o.size += bytes
		o.think.over()
	}
}

func (o *output) write(chunk string) {
	if chunk == "" {
		return
	}
	o.size += len(chunk)
	o.wide += len(chunk) - utf8.RuneCountInString(chunk)
	if restarted := o.think.write(chunk); restarted {
		o.parsed, o.parsedAt = parsed{}, 0
	}
	switch text := o.think.draft(); {
	case !o.labelled:
		o.draft.set(text)
	case o.parsed.answerAt > 0:
		answer := strings.TrimLeft(text[o.parsed.answerAt:], " *\r\n")
		o.parsed.answerAt = len(text) - len(answer)
		o.draft.set(answer)
	case len(text) > o.parsedAt+o.parsedAt/32: // growth by a share keeps the total work linear
		o.parsed, o.parsedAt = parseDraft(text, o.tools), len(text)
		o.draft.set(o.parsed.text)
	}
}

// enough tells whether to stop reading, and then sets the finish reason.
func (o *output) enough() bool {
	switch {
	case o.parsed.done:
		o.finish = "stop"
	case o.size > maxOutput || o.overflowing:
		o.finish = "length"
	default:
		return false
	}
	return true
}

// estimate returns the usage, filled in where the provider reported none.
func (o *output) estimate(input int) Usage {
	u := o.usage
	if u.Input <= 0 {
		u.Input = input
	}
	if u.Output <= 0 {
		u.Output = weigh(o.size, o.wide)
	}
	u.Cached = min(max(u.Cached, 0), u.Input)
	return u
}

// reply returns the finished reply, unless it is of no use.
func (o *output) reply(author string) (Reply, *failure) {
	cut, f := readFinish(o.finish)
	if f != nil {
		return Reply{}, f
	}
	text, calls := tidy(o.think.end(cut)), o.calls
	switch {
	case o.labelled:
		p := parseText(text, o.tools)
		text, calls, cut = p.text, append(calls, p.calls...), cut && !p.done
	case len(calls) == 0 && len(o.tools) > 0:
		text, calls = strayCalls(text)
	}
	switch {
	case text != "" || len(calls) > 0:
	case cut:
		return Reply{}, &failure{cause: Empty, ofRequest: true, said: "it ran out of tokens before it wrote anything", fix: "raise model.max_output_tokens"}
	default:
		return Reply{}, &failure{cause: Empty, ofRequest: true, retry: true, said: "its replies are empty", fix: "try another model, or the other model.protocol"}
	}
	o.settle(calls, cut)
	m := Message{Role: Assistant, Text: text, Calls: calls}
	if !o.labelled {
		m.Echo = o.echo.stored(author, calls)
	}
	return Reply{Message: m, Truncated: cut && len(calls) == 0}, nil
}

// settle gives each call an id of its own, its tool's real name and some arguments.
func (o *output) settle(calls []Call, cut bool) {
	seen := map[string]bool{"": true}
	for i := range calls {
		c := &calls[i]
		if seen[c.ID] {
			c.ID = newID()
		}
		if tool := o.tools.find(c.Name); tool != nil {
			c.Name = tool.original
		}
		if c.Arguments = strings.TrimSpace(c.Arguments); c.Arguments == "" || c.Arguments == "null" {
			c.Arguments = "{}"
		}
		seen[c.ID], c.Cut = true, cut
	}
}

// readFinish tells whether a finish reason means that the reply is cut off, or that it failed.
func readFinish(reason string) (cut bool, f *failure) {
	lower := strings.ToLower(reason)
	switch lower {
	case "length", "model_length", "max_tokens", "max_output_tokens", "model_context_window_exceeded":
		return true, nil
	case "content_filter", "safety", "prohibited_content", "sensitive", "refusal":
		f = &failure{cause: Filtered, ofRequest: true}
	case "error", "network_error", "insufficient_system_resource", "abort":
		f = &failure{retry: true}
	default:
		if !strings.Contains(lower, "malformed") {
			return false, nil
		}
		f = &failure{retry: true, ofRequest: true}
	}
	f.said = "the reply ended with " + reason
	return false, f
}

// tidy trims a text, but leaves an indented block of code at its start as it is.
func tidy(text string) string {
	text = strings.TrimRightFunc(text, unicode.IsSpace)
	body := strings.TrimLeftFunc(text, unicode.IsSpace)
	margin := text[:len(text)-len(body)]
	if indent := margin[strings.LastIndexByte(margin, '\n')+1:]; strings.HasPrefix(indent, "    ") {
		return text[len(margin)-len(indent):]
	}
	return body
}
