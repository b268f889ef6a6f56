package markdown

import (
	"math/bits"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
)

// maxBackticks is the longest delimiter of code. Code that would need more has its runs broken up.
const maxBackticks = 8

// language is what Discord accepts after a fence; it would show anything else as code.
var language = regexp.MustCompile(`^[\w+#.-]{1,20}`)

func (l *layout) fenced(n *ast.FencedCodeBlock, in *container) {
	var info string
	if n.Info != nil {
		info = string(n.Info.Value(l.src))
	}
	lang := language.FindString(info)
	if lang != info && !isBlank(info) { // a file name, or code that began on the fence's line
		l.add(l.prose(line{{text: info}}), in)
	}
	l.code(lang, "", string(n.Lines().Value(l.src)))
}

// code adds a fenced block whose header, if any, starts each piece. Both end in a line break.
func (l *layout) code(lang, header, code string) {
	if isBlank(header) && isBlank(code) {
		return
	}
	n := max(3, bits.Len(backtickRuns(header)|backtickRuns(code)))
	breakRuns := n > maxBackticks || n > 3 && !l.standard()
	if breakRuns {
		n = 3
	}
	clean := func(text string) string {
		for breakRuns && strings.Contains(text, "```") {
			text = strings.ReplaceAll(text, "```", "``"+zeroWidthSpace+"`")
		}
		if l.defuseCode {
			text = defuse(text)
		}
		return text
	}
	fence := strings.Repeat("`", n)
	l.add(frame(codeBlock, fence+lang+"\n"+clean(header), strings.TrimSuffix(clean(code), "\n"), "\n"+fence), nil)
}

// code writes a code span with the shortest delimiter that the code does not hold.
func (w *writer) code(code string) {
	n, runs := 1, backtickRuns(code)
	for runs&(1<<n) != 0 {
		n++
	}
	if n > maxBackticks || n > 2 && !w.standard() {
		n, code = 2, strings.ReplaceAll(code, "`", "`"+zeroWidthSpace)
	}
	if w.inCell {
		code = strings.ReplaceAll(code, "|", `\|`)
	}
	first, last := code[0], code[len(code)-1]
	if first == '`' || last == '`' || first == ' ' && last == ' ' && w.standard() && !isBlank(code) {
		code = " " + code + " "
	}
	if w.last() == '`' {
		w.put(zeroWidthSpace)
	}
	delimiter := strings.Repeat("`", n)
	w.put(delimiter)
	w.put(code)
	w.put(delimiter)
}

// backtickRuns has bit n set if code holds a run of n backticks. Long runs count as maxBackticks.
func backtickRuns(code string) (runs uint) {
	for {
		i := strings.IndexByte(code, '`')
		if i < 0 {
			return runs
		}
		rest := strings.TrimLeft(code[i:], "`")
		runs |= 1 << min(len(code)-i-len(rest), maxBackticks)
		code = rest
	}
}
