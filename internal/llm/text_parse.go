package llm

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
)

var (
	// actionName takes a tool's name out of its quotes, stars or brackets.
	actionName = regexp.MustCompile("^[\\s`*\"'\\[]*(?:functions\\.)?([\\pL\\pN_.-]*[\\pL\\pN_])[`*\"'\\]]*")
	nothing    = regexp.MustCompile(`(?i)^[\W_]*(none|null|n/a|no action|无)?( needed| required)?[\s.。*]*$`)
	bracketed  = regexp.MustCompile(`^(\(.*\)|\[.*\])$`)
	// fenceOpening is what may stand before JSON.
	fenceOpening = regexp.MustCompile("^\\s*(`{3,}[a-zA-Z0-9]*|`|\\()?\\s*")
)

// parsed is a reply in the text protocol, without its labels.
type parsed struct {
	text     string // with calls the thought, and without them the answer
	calls    []Call
	answerAt int  // if not 0, the answer is all of the reply from here on
	done     bool // what follows the calls is made up
}

type parser struct {
	labeller
	tools   toolset
	partial bool

	parsed
	said     []string // the prose between labels
	labelled bool     // some label has been passed
}

// parseText reads a whole reply. One that follows no protocol is an answer.
func parseText(text string, tools toolset) parsed {
	return (&parser{labeller: labeller{source: text}, tools: tools}).parse()
}

// parseDraft reads the start of a reply, and leaves out whatever may turn out to be protocol.
func parseDraft(text string, tools toolset) parsed {
	return (&parser{labeller: labeller{source: withoutPartialLabel(text)}, tools: tools, partial: true}).parse()
}

func (p *parser) parse() parsed {
	if p.wholeJSON() {
		return p.parsed
	}
	for at, prose := 0, true; ; {
		l := p.next(at, false)
		if piece := strings.TrimSpace(p.source[at:l.start]); prose && piece != "" {
			p.said = append(p.said, piece)
		}
		at, prose = l.end, l.kind == thoughtLabel || l.kind == observationLabel
		switch {
		case l.kind == noLabel || len(p.calls) > maxCalls:
			return p.end()
		case len(p.calls) > 0 && (l.kind == observationLabel || l.kind == answerLabel):
			p.done = true
			return p.end()
		case l.kind == answerLabel:
			return p.answer(l)
		case l.kind == thoughtLabel:
			p.opened = p.opened || len(p.said) == 0 || firstLabel(p.source) != noLabel
		case l.kind == actionLabel:
			var stop bool
			if at, prose, stop = p.action(l); stop {
				return p.parsed
			}
		}
		p.labelled = true
	}
}

// end finishes a reply that has no Final Answer.
func (p *parser) end() parsed {
	p.text = strings.Join(p.said, "\n")
	switch {
	case p.wrapped:
		p.text = unwrap(p.text)
	case len(p.calls) == 0 && !p.opened && !p.partial:
		p.text = tidy(p.source)
	}
	return p.parsed
}

// answer takes all that follows its label as it is. Plain prose before the label is kept too:
// it is the working that leads to a "Final answer: 42".
func (p *parser) answer(l label) parsed {
	text := tidy(strings.TrimLeft(p.source[l.end:], " \t"))
	if l.openBold {
		text = strings.Replace(text, "**", "", 1)
	}
	if p.wrapped {
		text = unwrap(text)
	}
	if !p.labelled && len(p.said) > 0 {
		return parsed{text: tidy(p.said[0] + "\n\n" + text)}
	}
	return parsed{text: text, answerAt: l.end}
}

func unwrap(text string) string {
	if inFence(text) {
		return tidy(strings.TrimSuffix(text, fence))
	}
	return text
}

// action reads what follows an Action label. It returns where to go on, whether prose is there,
// and whether the result is already known.
func (p *parser) action(l label) (at int, prose, stop bool) {
	if object, end := jsonAt(p.source, l.end); object != "" && p.jsonAction(object, true) {
		return end, false, len(p.calls) == 0
	}
	name, afterName := "", l.end
	if match := actionName.FindStringSubmatch(p.source[l.end:min(len(p.source), l.end+200)]); match != nil {
		name, afterName = match[1], l.end+len(match[0])
	}
	if object, end := jsonAt(p.source, afterName); object != "" && name != "" {
		p.call(name, object)
		return end, false, false
	}
	next := p.next(l.end, true)
	head := strings.Trim(p.source[l.end:next.start], " \t\r\n`*\"'[].,;|(，；。")
	input, end := "", next.start
	if next.kind == inputLabel {
		input, end = p.input(next.end)
	}
	known := p.tools.find(name) != nil
	rest, _, _ := strings.Cut(p.source[min(afterName, next.start):next.start], "\n")
	switch rest = strings.TrimSpace(rest); {
	case nothing.MatchString(head):
	case strings.EqualFold(head, "Final Answer") && next.kind == inputLabel && len(p.calls) == 0:
		p.text = unquote(tidy(p.source[next.end:]))
		return end, false, true
	case known && next.kind != inputLabel && bracketed.MatchString(rest):
		p.call(name, rest[1:len(rest)-1]) // calc(1+1) or calc[1+1]
	case known && (next.kind == inputLabel || strings.Trim(rest, ".。") == ""):
		p.call(name, input)
	case next.kind == inputLabel && (!next.weak || p.opened || strings.HasPrefix(input, "{")),
		next.kind == noLabel && p.opened && head == name:
		p.call(head, input)
	case p.opened || len(p.calls) > 0:
		return l.end, !p.partial, false
	default: // prose, such as a report's "Action: restart the server"
		if p.text = tidy(p.source); p.partial {
			p.text = strings.Join(p.said, "\n")
		}
		return end, false, true
	}
	return end, false, false
}

// input returns the JSON object at a position, or else all up to the next label.
func (p *parser) input(at int) (input string, end int) {
	if input, end = jsonAt(p.source, at); input != "" {
		return input, end
	}
	end = p.next(at, false).start
	input = strings.TrimSpace(p.source[at:end])
	if strings.HasPrefix(input, "`") {
		input = input[len(fenceOpening.FindString(input)):]
	}
	return strings.TrimSpace(strings.TrimRight(input, "`")), end
}

// call adds a call. A bare value is taken for the argument of a tool that needs only one.
func (p *parser) call(name, input string) {
	tool := p.tools.find(name)
	switch {
	case strings.HasPrefix(input, "{"):
	case input == "" || strings.EqualFold(input, "none"):
		input = "{}"
	case tool != nil && tool.sole != "":
		input = string(marshal(nil, map[string]string{tool.sole: unquote(input)}))
	}
	p.calls, p.opened = append(p.calls, Call{Name: name, Arguments: input}), true
}

// wholeJSON reads a reply that is nothing but a call in JSON. A draft of one shows nothing.
func (p *parser) wholeJSON() bool {
	object, end := jsonAt(p.source, 0)
	if p.partial && object == "" {
		return strings.HasPrefix(p.source[len(fenceOpening.FindString(p.source)):], "{")
	}
	return object != "" && strings.TrimSpace(p.source[end:]) == "" && p.jsonAction(object, false)
}

// jsonAction reads {"action": name, "action_input": arguments} and its likes.
func (p *parser) jsonAction(object string, labelled bool) bool {
	var f struct {
		Thought, Action, Tool, Name string
		ActionInput                 json.RawMessage `json:"action_input"`
		Input, Arguments            json.RawMessage
	}
	if json.Unmarshal([]byte(object), &f) != nil {
		return false
	}
	name, input := cmp.Or(f.Action, f.Tool, f.Name), cmp.Or(string(f.ActionInput), string(f.Input), string(f.Arguments))
	switch {
	case strings.EqualFold(name, "Final Answer") && len(p.calls) == 0:
		p.text = tidy(unquote(input))
	case name != "" && labelled, p.tools.find(name) != nil && input != "":
		p.text = tidy(f.Thought)
		p.call(name, input)
	default:
		return false
	}
	return true
}

// jsonAt returns the JSON object, fenced or bare, that starts at a position, and where it ends.
func jsonAt(text string, at int) (object string, end int) {
	opening := fenceOpening.FindString(text[at:min(len(text), at+64)])
	rest := text[at+len(opening):]
	var value json.RawMessage
	if !strings.HasPrefix(rest, "{") || json.NewDecoder(strings.NewReader(rest)).Decode(&value) != nil {
		return "", at
	}
	rest = rest[len(value):]
	if closing := strings.TrimSpace(rest[:min(len(rest), 16)]); strings.Contains(opening, "`") && strings.HasPrefix(closing, "`") {
		rest = strings.TrimLeft(rest[strings.IndexByte(rest, '`'):], "`")
	}
	return string(value), len(text) - len(rest)
}

func unquote(text string) string {
	var inner string
	if strings.HasPrefix(text, `"`) && json.Unmarshal([]byte(text), &inner) == nil {
		return inner
	}
	return text
}
