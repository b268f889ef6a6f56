package config

import (
	"bytes"
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// These keep loading quick: each entry holds its whole key, and the decoder's time grows with the square of a table's size.
const (
	maxEntries  = 10_000
	maxKeyBytes = 256
	maxDepth    = 32
)

const (
	kindString = unstable.String
	kindTable  = unstable.Table
	kindList   = unstable.Array
)

// entry is one table, list or value in the file.
type entry struct {
	key        key
	kind       unstable.Kind
	value      string
	start, end int      // of a value in the text; a table or list has only the start of its key
	filled     []string // the values that ${NAME} put into it
}

// outliner lists a file's entries in order, each after the table or list that holds it.
type outliner struct {
	*loader
	found []entry
	items map[string]int // by key: how many [[tables]] a list has so far
}

// outline returns the file's entries, or none if it is not TOML.
func (l *loader) outline() []entry {
	o := outliner{loader: l, items: map[string]int{}}
	var parser unstable.Parser
	var table key
	for parser.Reset(l.text); l.err == nil && parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			o.pair(table, node)
		} else {
			table = o.header(node)
		}
	}
	if bad, ok := errors.AsType[*unstable.ParserError](parser.Error()); ok {
		offset := cap(l.text) - cap(bad.Highlight) // the highlight is a slice of the text
		if _, quotes, ok := strings.Cut(bad.Message, "not terminated by "); ok {
			offset = bytes.LastIndex(l.text, []byte(quotes)) // where the string opens, not the end of the file
		}
		l.failSyntax(l.lineAt(offset), bad.Message)
	}
	if l.err != nil {
		return nil
	}
	return o.found
}

func (o *outliner) add(e entry) {
	o.found = append(o.found, e)
	o.checkSize(e, len(o.found))
}

// checkSize refuses a file's nth entry if it is one too many, or its key is too long.
func (l *loader) checkSize(e entry, n int) {
	switch {
	case n > maxEntries:
		l.failEntry(entry{start: e.start}, "the file has over %d keys and values; check that it is the right one", maxEntries)
	case len(e.key.String()) > maxKeyBytes:
		l.failEntry(entry{start: e.start}, "a key with its tables is over %d characters; shorten it", maxKeyBytes)
	}
}

func (o *outliner) header(node *unstable.Node) key {
	k, start := o.path(nil, node)
	if node.Kind == unstable.ArrayTable {
		o.add(entry{key: k, kind: kindList, start: start})
		index := o.items[k.String()]
		o.items[k.String()]++
		k = k.item(index)
	}
	o.add(entry{key: k, kind: kindTable, start: start})
	return k
}

func (o *outliner) pair(table key, node *unstable.Node) {
	k, start := o.path(table, node)
	o.value(k, start, node.Value())
}

// path follows a dotted key from k, listing the tables that it passes through.
func (o *outliner) path(k key, node *unstable.Node) (_ key, start int) {
	for names := node.Key(); o.err == nil && names.Next(); {
		k, start = k.at(string(names.Node().Data)), int(names.Node().Raw.Offset)
		switch id := k.String(); {
		case names.IsLast():
		case o.items[id] > 0:
			k = k.item(o.items[id] - 1)
		default:
			o.add(entry{key: k, kind: kindTable, start: start})
		}
	}
	return k, start
}

func (o *outliner) value(k key, start int, node *unstable.Node) {
	if len(k) > maxDepth {
		o.failEntry(entry{start: start}, "values are nested over %d deep; flatten them", maxDepth)
		return
	}
	children := node.Children()
	switch node.Kind {
	case unstable.InlineTable:
		o.add(entry{key: k, kind: kindTable, start: start})
		for o.err == nil && children.Next() {
			o.pair(k, children.Node())
		}
	case unstable.Array:
		o.add(entry{key: k, kind: kindList, start: start})
		for i := 0; o.err == nil && children.Next(); i++ {
			o.value(k.item(i), start, children.Node())
		}
	default:
		start = max(start, int(node.Raw.Offset))
		o.add(entry{key: k, kind: node.Kind, value: string(node.Data), start: start, end: start + int(node.Raw.Length)})
	}
}
