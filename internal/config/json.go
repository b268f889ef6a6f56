package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// node is a value in a JSON file, with its key and its place. The zero node is one that is absent.
type node struct {
	entry
	raw json.RawMessage
}

var trailingComma = regexp.MustCompile(`,\s*[\]}]$`)

// document returns the loader's text as a node, which is absent if the text is not JSON.
func (l *loader) document() node {
	var root node
	if !utf8.Valid(l.text) || bytes.ContainsRune(l.text, 0) {
		l.failAt(l.path, nil, notUTF8)
	} else if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(l.text, &root.raw)); ok {
		offset, problem := explainJSON(l.text, int(bad.Offset), bad.Error())
		l.failEntry(entry{start: offset}, "%s", problem)
	}
	root.start = bytes.Index(l.text, root.raw)
	return root
}

// explainJSON names the place, likely cause and fix of a syntax error that was found after end bytes.
func explainJSON(text []byte, end int, reason string) (offset int, problem string) {
	offset = max(end-1, 0)
	switch rest := text[offset:]; {
	case strings.Contains(reason, "end of JSON"):
		return offset, "the file ends too soon; close each quote, { and ["
	case strings.Contains(reason, "escape"):
		return offset, `a backslash starts an escape in JSON; in a Windows path write \\ or /`
	case strings.Contains(reason, "in string"):
		return offset, `a quote is not closed on its line, or holds a tab; close it, and write a line break as \n`
	case bytes.HasPrefix(rest, []byte("/")), bytes.HasPrefix(rest, []byte("#")):
		return offset, "JSON has no comments; remove this one"
	case bytes.HasPrefix(rest, []byte("```")):
		return offset, pastedFence
	case trailingComma.Match(text[:end]):
		return bytes.LastIndexByte(text[:end], ','), "JSON allows no comma before } or ]; remove it"
	default:
		return offset, `not JSON; check for a missing comma or bracket, and that names and text are in straight double quotes (")`
	}
}

// members returns the members of an object that are not null, in order.
func (l *loader) members(n node) []node {
	return l.children(n, '{', `an object in braces, such as {"NAME": ...}`)
}

func (l *loader) items(n node) []node {
	return l.children(n, '[', `a list in square brackets, such as ["a", "b"]`)
}

func (l *loader) children(n node, opener json.Delim, form string) (all []node) {
	if n.raw == nil || l.err != nil {
		return nil
	}
	// The document is valid, so the decoder cannot fail.
	decoder := json.NewDecoder(bytes.NewReader(n.raw))
	if first, _ := decoder.Token(); first != opener {
		l.failEntry(n.entry, "must be %s", form)
		return nil
	}
	for i := 0; decoder.More(); i++ {
		child := node{entry: entry{key: n.key.item(i)}}
		if opener == '{' {
			name, _ := decoder.Token()
			child.key = n.key.at(name.(string))
		}
		_ = decoder.Decode(&child.raw)
		child.start = n.start + int(decoder.InputOffset()) - len(child.raw)
		if l.checkSize(child.entry, len(l.entries)+1); l.err != nil {
			return nil
		}
		if string(child.raw) != "null" {
			all, l.entries[child.key.String()] = append(all, child), child.entry
		}
	}
	return all
}

// scalar returns a string, or a number or a boolean as it is written, since people leave those unquoted.
func (l *loader) scalar(n node) (text string) {
	switch {
	case n.raw == nil, l.err != nil, json.Unmarshal(n.raw, &text) == nil:
		return text
	case n.raw[0] == '{', n.raw[0] == '[':
		l.failEntry(n.entry, "must be text in quotes")
	}
	return string(n.raw)
}

func (l *loader) flag(n node, absent bool) bool {
	value, err := strconv.ParseBool(cmp.Or(l.scalar(n), strconv.FormatBool(absent)))
	if err != nil {
		l.failEntry(n.entry, "must be true or false")
	}
	return value
}
