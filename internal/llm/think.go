package llm

import (
	"regexp"
	"strings"
)

const fence = "```"

// maxBlocks bounds how often the text so far is looked through.
const maxBlocks = 64

var thinkTags = []string{"<think>", "</think>", "<thinking>", "</thinking>", "<thought>", "</thought>"}

// bothNamed matches the start of "<think> and </think> are tags".
var bothNamed = regexp.MustCompile(`^<\w+> (and|or|\.\.\.|…|和) $`)

// thinkFilter takes the reasoning out of a reply's text, for servers that leave it there in tags.
// A tag that is quoted, in code or in the middle of a sentence is the answer's own.
type thinkFilter struct {
	// expected holds the draft back until a closing tag, for a model whose opening one is in its prompt.
	expected bool
	// unopened is set once a closing tag has shown that all before it was reasoning.
	unopened bool

	out     strings.Builder // the visible text
	held    string          // what may be the start of a tag
	prev    byte            // the byte before held
	inside  bool
	doubted bool            // the open block may be an answer that starts with the tag,
	block   strings.Builder // and so is kept
	thought bool            // the reasoning is known to be over, or elsewhere
	talks   bool            // the answer is about such tags

	restarts int // how often out was emptied
	blocks   int // how many tags were weighed
}

// write tells whether the text so far turned out to be reasoning.
func (f *thinkFilter) write(chunk string) (restarted bool) {
	before := f.restarts
	f.scan(f.held+chunk, false)
	return f.restarts != before
}

// over notes that the reasoning has been found.
func (f *thinkFilter) over() { f.thought, f.expected = true, false }

func (f *thinkFilter) text() string { return f.out.String() }

func (f *thinkFilter) draft() string {
	if f.expected {
		return ""
	}
	return f.text()
}

// end returns the whole visible text. A reply that was cut off may not have left its reasoning.
func (f *thinkFilter) end(cut bool) string {
	if !cut || f.held == "<" || strings.HasSuffix(f.held, ">") {
		f.scan(f.held, true)
	}
	switch {
	case cut && f.expected:
		return ""
	case !cut && f.inside && f.doubted:
		return f.text() + f.block.String()
	}
	return f.text()
}

func (f *thinkFilter) scan(s string, last bool) {
	for f.held = ""; !f.talks; {
		i := strings.IndexByte(s, '<')
		if i < 0 {
			break
		}
		f.emit(s[:i])
		s = s[i:]
		tag := "<"
		for _, t := range thinkTags {
			if !last && strings.HasPrefix(t, s) { // the byte after a tag is needed too
				f.held = s
				return
			}
			if strings.HasPrefix(s, t) {
				tag = t
			}
		}
		next := byte('\n')
		if s = s[len(tag):]; s != "" {
			next = s[0]
		}
		if tag == "<" || !f.obey(tag, next) {
			f.emit(tag)
		}
	}
	f.emit(s)
}

func (f *thinkFilter) emit(s string) {
	switch {
	case s == "":
		return
	case f.inside && f.doubted:
		f.block.WriteString(s)
	case f.inside:
	case f.out.Len() == 0 && f.thought:
		f.out.WriteString(strings.TrimLeft(s, "\r\n"))
	default:
		f.out.WriteString(s)
	}
	f.prev = s[len(s)-1]
}

// obey acts on a tag, unless it is only text.
func (f *thinkFilter) obey(tag string, next byte) bool {
	closing := tag[1] == '/'
	quoted := strings.IndexByte("`\"'(", f.prev) >= 0 && strings.IndexByte("`\"')", next) >= 0
	if f.inside {
		f.inside = !closing || quoted || bothNamed.MatchString(f.block.String())
		return !f.inside
	}
	before := strings.TrimSpace(f.text())
	switch f.blocks++; {
	case quoted || f.blocks > maxBlocks:
		f.talks = true
	case before == "":
		f.talks = closing && next == ' '
	case closing:
		f.talks = f.thought || inFence(before) || !f.expected && (f.prev == ' ' || strings.IndexByte(".,", next) >= 0)
	default:
		f.talks = f.prev != '\n' || strings.HasSuffix(before, ":") || inFence(before)
	}
	if f.talks {
		return false
	}
	if closing {
		f.unopened = f.unopened || !f.thought
		f.restarts++
		f.out.Reset()
	} else {
		f.inside, f.doubted = true, next == ' ' || before != ""
		f.block.Reset()
		f.block.WriteString(tag)
	}
	f.over()
	return true
}

func inFence(text string) bool { return strings.Count(text, fence)%2 == 1 }
