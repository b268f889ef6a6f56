package llm

import (
	"strings"
	"unicode/utf8"
)

type labelKind int

const (
	noLabel labelKind = iota
	thoughtLabel
	actionLabel
	inputLabel
	observationLabel
	answerLabel
)

// labelWords has the longer of two words that end alike first. A weak word is common in prose, and
// is a label only where one is expected.
var labelWords = []struct {
	word string
	kind labelKind
	weak bool
}{
	{"Thought", thoughtLabel, false}, {"Action", actionLabel, false}, {"Observation", observationLabel, false},
	{"Action Input", inputLabel, false}, {"Action_Input", inputLabel, false}, {"Input", inputLabel, true},
	{"Final Answer", answerLabel, false}, {"Final_Answer", answerLabel, false}, {"Answer", answerLabel, true},
	{"思考", thoughtLabel, false}, {"行动", actionLabel, false}, {"观察", observationLabel, false},
	{"行动输入", inputLabel, false}, {"最终答案", answerLabel, false},
}

// label is where a label stands in a text, with its stars and its colon.
type label struct {
	kind       labelKind
	start, end int
	weak       bool
	openBold   bool // its stars are closed after its value
}

// labeller finds the labels of the text protocol, and passes over code and prose that look like them.
type labeller struct {
	source  string
	opened  bool // the reply is known to be in the protocol
	wrapped bool // the model has put the protocol inside a code fence
}

// next returns the first label from a position on; at the text's end, one of no kind.
func (s *labeller) next(at int, afterAction bool) label {
	for i := at; i < len(s.source); i++ {
		switch rest := s.source[i:]; {
		case rest[0] == ':' || rest[0] == "："[0] && strings.HasPrefix(rest, "："):
			if l := s.labelAt(i, afterAction); l.kind != noLabel && l.start >= at {
				return l
			}
		case (rest[0] == '`' || rest[0] == '~') && startsLine(s.source[:i]):
			mark := rest[:len(rest)-len(strings.TrimLeft(rest, rest[:1]))]
			if len(mark) < len(fence) {
				continue
			}
			inside, after, _ := strings.Cut(rest[len(mark):], mark)
			if info, body, _ := strings.Cut(inside, "\n"); s.wraps(s.source[:i], info, body, after) {
				s.wrapped = true
				return label{kind: thoughtLabel, start: i, end: i + len(mark) + len(info)}
			}
			i = len(s.source) - len(after) - 1
		}
	}
	return label{start: len(s.source), end: len(s.source)}
}

// wraps tells a fence around the protocol from code: it holds labels, and no prose presents it.
func (s *labeller) wraps(before, info, body, after string) bool {
	before, after = strings.TrimSpace(before), strings.TrimSpace(after)
	switch strings.TrimSpace(info) {
	case "", "text", "plaintext", "markdown":
	default:
		return false
	}
	if firstLabel(body) == noLabel {
		return false
	}
	if before == "" {
		return after == "" || firstLabel(after) != noLabel || strings.HasSuffix(after, fence) && strings.Contains(body, "Final Answer")
	}
	return s.opened && !strings.HasSuffix(before, ":") && (after == "" || firstLabel(after) == observationLabel)
}

func firstLabel(text string) labelKind {
	head := strings.TrimSpace(text[:min(len(text), 40)])
	if colon := strings.IndexAny(head, ":："); colon >= 0 {
		if l := (&labeller{source: head}).labelAt(colon, false); l.start == 0 {
			return l.kind
		}
	}
	return noLabel
}

// labelAt returns the label that ends in the colon at a position, if there is one.
func (s *labeller) labelAt(colon int, afterAction bool) label {
	head := strings.TrimRight(s.source[:colon], "*_ 0123456789") // as in "**Action 2**:"
	for _, w := range labelWords {
		start := len(head) - len(w.word)
		if start < 0 || !strings.EqualFold(head[start:], w.word) {
			continue
		}
		before := strings.TrimRight(head[:start], "*_")
		expected := afterAction && w.kind == inputLabel
		switch {
		case w.kind == inputLabel && w.weak && !expected, w.kind == answerLabel && w.weak && !s.opened:
			continue
		case startsLine(before):
			before = strings.TrimRight(before, " \t#")
		case expected && before != strings.TrimRight(before, " ,;|(，；"):
		case !s.opened || w.weak || head[start:] != w.word || !endsSentence(before):
			continue
		}
		_, width := utf8.DecodeRuneInString(s.source[colon:])
		l := label{kind: w.kind, start: len(before), end: colon + width, weak: w.weak}
		if stars := strings.TrimLeft(head[l.start:start], " \t#"); !strings.HasSuffix(strings.TrimRight(s.source[:colon], " "), stars) {
			if l.openBold = !strings.HasPrefix(s.source[l.end:], stars); !l.openBold {
				l.end += len(stars)
			}
		}
		return l
	}
	return label{}
}

// startsLine tells whether only indentation or a heading's marks end a text's last line.
func startsLine(before string) bool {
	before = strings.TrimRight(before, " \t#")
	return before == "" || before[len(before)-1] == '\n'
}

func endsSentence(before string) bool {
	last, _ := utf8.DecodeLastRuneInString(strings.TrimRight(before, " "))
	return strings.ContainsRune(".!?;}。！？；", last)
}

// withoutPartialLabel cuts off an end that the next chunk may turn into a label.
func withoutPartialLabel(text string) string {
	head := strings.TrimRight(text, "*_ 0123456789")
	for start := max(0, len(head)-len("Action Input")); start < len(head); start++ {
		before, tail := strings.TrimRight(head[:start], "*_"), head[start:]
		for _, w := range labelWords {
			if len(tail) <= len(w.word) && strings.EqualFold(tail, w.word[:len(tail)]) && (startsLine(before) || endsSentence(before)) {
				return strings.TrimRight(before, " #")
			}
		}
	}
	return strings.TrimRight(text, "*_# `")
}
