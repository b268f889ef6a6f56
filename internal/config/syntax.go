package config

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

const (
	windowsPathFix = `put a Windows path in single quotes, as in 'C:\bot\bot.db', or use /`
	pastedFence    = "a Markdown code fence was pasted with the text; remove this line"
	notUTF8        = "the file is not UTF-8 text; save it as UTF-8"
)

var (
	tableLine  = regexp.MustCompile(`^\s*\[\[?\s*([\w.-]+)\s*\]`)
	keyLine    = regexp.MustCompile(`^\s*([\w.-]+)\s*[=:]`)
	curlyQuote = regexp.MustCompile(`(^|[=,\[{])\s*[“”„‘’«»＂]|^[^"]*"[^"]*[“”＂][^"]*$`) // opening a string, or closing one
	oddSpace   = regexp.MustCompile(`[^\PZ ]|\p{Cf}`)
	fullWidth  = regexp.MustCompile(`[＝，［］【】＃]`)
	bareValue  = regexp.MustCompile(`^[^=#"']*=[\s\[]*[^\s"'\[{#]`)
	noValue    = regexp.MustCompile(`^[^=#]*=\s*(#|$)`)
)

// failSyntax reports a line that the TOML library refused. It never quotes the line, which may hold a secret.
func (l *loader) failSyntax(line int, reason string) {
	lines := strings.SplitN(string(l.text), "\n", line+1)[:line]
	l.failAt(l.place(line), l.keyOnLastLine(lines), explain(lines[line-1], strings.TrimPrefix(reason, "toml: ")))
}

// explain names the likely cause of a syntax error, and its fix.
func explain(line, reason string) string {
	switch {
	case !utf8.ValidString(line) || strings.ContainsRune(line, 0):
		return notUTF8
	case strings.Contains(line, "\r"):
		return "lines end in a lone carriage return; save the file with LF or CRLF line endings"
	case strings.HasPrefix(line, "```"):
		return pastedFence
	case strings.Contains(reason, "already"):
		return "this key or table is already defined above; give it once"
	case strings.Contains(reason, "escape"), strings.Contains(reason, "new lines") && strings.Contains(line, `\"`):
		return `a backslash starts an escape between double quotes; ` + windowsPathFix
	case curlyQuote.MatchString(line):
		return `curly quotes, as a word processor writes them, are not TOML; use straight ones (")`
	case oddSpace.MatchString(line):
		return "the line has a non-breaking, full-width or invisible space; type it again with plain spaces"
	case strings.Contains(reason, "new lines"), strings.Contains(reason, "terminated"):
		return `a quote is not closed; close it, and put text of several lines between """ and """`
	case strings.Contains(reason, "too large"):
		return "the number is too large; use a smaller one, or put an id in quotes"
	case fullWidth.MatchString(line):
		return "the line has full-width punctuation; use plain = , [ ] and #"
	case noValue.MatchString(line):
		return `the value is missing; give one, or remove the line`
	case bareValue.MatchString(line):
		return `not a TOML value; put text and lengths of time in quotes, write numbers in plain digits, and true or false in lower case`
	default:
		return "not TOML (" + reason + `); write [table], key = "value" or # comment, one to a line`
	}
}

// keyOnLastLine returns the key that the last line seems to set, if it is one of ours.
func (l *loader) keyOnLastLine(lines []string) key {
	name := keyLine.FindStringSubmatch(lines[len(lines)-1])
	if name == nil {
		return nil
	}
	table := ""
	for _, line := range lines {
		if header := tableLine.FindStringSubmatch(line); header != nil {
			table = header[1] + "."
		}
	}
	k := key(strings.Split(table+name[1], "."))
	if _, ok := l.fieldAt(k); !ok {
		return nil
	}
	return k
}
