package markdown

import (
	"bytes"
	"strings"
)

// A packer fills messages with blocks.
type packer struct {
	style
	parts []string
	out   []byte // the message being filled
	now   tally
	// titles is where the headings that end the message begin, if titled.
	titles tally
	titled bool
	table  bool // the message has its one table

	// A stretch is text that a parser reads with the same lists open. It ends with its message or
	// at a frame. Items from an earlier stretch indent no further lines, which would read as code.
	stretch int

	previous blockKind
	last     *container // of the previous block
}

type tally struct{ bytes, units, blocks int }

func pack(blocks []block, s style) []string {
	p := packer{style: s}
	for i := range blocks {
		p.add(&blocks[i])
	}
	return p.finish()
}

func (p *packer) finish() []string {
	p.flush()
	return p.parts
}

// flush ends the message.
func (p *packer) flush() {
	if len(bytes.TrimSpace(p.out)) > 0 {
		p.parts = append(p.parts, string(p.out))
	}
	p.out, p.now, p.titled, p.table, p.last = p.out[:0], tally{}, false, false, nil
	p.stretch++
}

// turn starts a new message, to which the headings that ended this one move.
func (p *packer) turn() {
	if !p.titled || p.now.units-p.titles.units > p.Limit/2 {
		p.flush()
		return
	}
	if p.titles.bytes == 0 {
		return
	}
	titles, blocks := strings.TrimLeft(string(p.out[p.titles.bytes:]), "\n"), p.now.blocks-p.titles.blocks
	p.out = p.out[:p.titles.bytes]
	p.flush()
	p.put(titles)
	p.now.blocks, p.titles, p.titled = blocks, tally{}, true
}

func (p *packer) put(text string) {
	p.out = append(p.out, text...)
	p.now.bytes = len(p.out)
	p.now.units += Len(text)
}

// cost is how many of the platform's blocks b makes: itself, and the run of text that may follow.
func (b *block) cost() int {
	if b.kind == proseBlock || b.kind == codeBlock {
		return 0
	}
	return 2
}

func (p *packer) add(b *block) {
	crowded := func() bool { return p.Blocks > 0 && b.cost() > 0 && 1+p.now.blocks+b.cost() > p.Blocks }
	size := max(b.hold, b.in.indent()+b.size)
	// What must be cut anyway may as well start in a message that has little else.
	tight := len(p.lead(b))+size > p.Limit-p.now.units && (size <= p.Limit || p.now.units > p.Limit/4)
	if tight || crowded() || p.table && b.kind == tableBlock {
		p.turn()
	}
	if crowded() {
		p.flush()
	}
	switch {
	case b.size <= p.room(b):
		p.place(b, b.text)
	case b.line != nil:
		p.cutProse(b)
	case b.head != "":
		p.cutFrame(b)
	default:
		p.flush()
		p.place(b, b.text)
	}
}

// room is what the message has left for b, once b is set apart and indented.
func (p *packer) room(b *block) int {
	return p.Limit - p.now.units - len(p.lead(b)) - b.in.indent()
}

// lead is what separates b from the text before it.
func (p *packer) lead(b *block) string {
	switch {
	case len(p.out) == 0:
		return ""
	case b.gap || p.previous == tableBlock || b.kind == tableBlock || p.last != b.in && p.closed(p.last):
		quote := common(p.last, b.in) // goes on through the blank line
		for quote != nil && quote.marker != quoteMarker {
			quote = quote.parent
		}
		return "\n" + p.prefix(quote) + "\n"
	}
	return "\n"
}

// closed reports whether c is an item that a parser no longer has open.
func (p *packer) closed(c *container) bool {
	return c != nil && c.marker != quoteMarker && c.stretch != p.stretch+1
}

func common(a, b *container) *container {
	for a != b {
		if a.indent() > b.indent() {
			a = a.parent
		} else {
			b = b.parent
		}
	}
	return a
}

// prefix is what the next line in c starts with.
func (p *packer) prefix(c *container) string {
	switch {
	case c == nil:
		return ""
	case c.marker == quoteMarker || c.stretch == 0:
		return p.prefix(c.parent) + c.marker
	case p.closed(c):
		return p.prefix(c.parent)
	}
	return p.prefix(c.parent) + strings.Repeat(" ", len(c.marker))
}

// place writes text, which is all or a piece of b's and is known to fit.
func (p *packer) place(b *block, text string) {
	if b.title && !p.titled {
		p.titles = p.now
	}
	p.put(p.lead(b))
	if prefix := p.prefix(b.in); text == "" {
		p.put(strings.TrimRight(prefix, " "))
	} else {
		p.put(prefix)
	}
	p.put(b.head)
	p.put(text)
	p.put(b.foot)
	for c := b.in; c != nil && c.stretch == 0; c = c.parent {
		c.stretch = p.stretch + 1
	}
	if b.in == nil {
		p.stretch++
	}
	p.now.blocks += b.cost()
	p.titled, p.previous, p.last = b.title, b.kind, b.in
	p.table = p.table || b.kind == tableBlock
}

func (p *packer) cutProse(b *block) {
	for rest := b.line; len(rest) > 0; {
		text, size, ok := p.cut(rest, p.room(b))
		if !ok && len(p.out) > 0 {
			p.flush()
			continue
		}
		if rest = rest.drop(size); text != "" {
			p.place(b, text)
			if len(rest) > 0 {
				p.flush()
			}
		}
	}
}

// cutFrame cuts between lines, and within one only if no message could hold it.
func (p *packer) cutFrame(b *block) {
	overhead := Len(b.head) + Len(b.foot)
	for rest := b.text; rest != ""; {
		end := fit(rest, p.room(b)-overhead)
		next := end
		if end < len(rest) {
			end = strings.LastIndexByte(rest[:end+1], '\n')
			next = end + 1
		}
		if end < 0 {
			whole := fit(rest, p.Limit-overhead)
			if len(p.out) > 0 && (whole == len(rest) || strings.Contains(rest[:whole+1], "\n") || p.room(b) < p.Limit/2+overhead) {
				p.flush()
				continue
			}
			end = hardCut(rest, fit(rest, p.room(b)-overhead))
			next = end
		}
		if !isBlank(rest[:end]) {
			p.place(b, rest[:end])
			if next < len(rest) {
				p.flush()
			}
		}
		rest = rest[next:]
	}
}
