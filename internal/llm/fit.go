package llm

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"sort"
	"unicode/utf8"
)

// shortest is the least that a text is shortened to, in bytes.
const shortest = 256

// builder makes the requests of one job for one model.
type builder struct {
	endpoint *endpoint
	model    string
	profile
	req   Request
	tools toolset
}

// request is a request as it is sent.
type request struct {
	body    []byte
	omitted int
	prefix  uint32 // the fingerprint of what a reply to it follows
}

// cut says what to leave out of a history.
type cut struct {
	drop     int // this many of the oldest messages that may go
	oldLimit int // bytes for each text of an earlier turn; 0 is no limit
	limit    int // the same for every text
}

// tokens estimates a body's size: a token for four bytes, and for each Chinese character.
func tokens(body []byte) int {
	wide := 0
	for rest := body; len(rest) >= 8; rest = rest[8:] { // bytes that start with the bits 10, eight at a time
		word := binary.LittleEndian.Uint64(rest)
		wide += bits.OnesCount64(word &^ (word << 1) & 0x8080808080808080)
	}
	return weigh(len(body), wide)
}

// weigh takes a number of bytes, and how many of them follow a character's first.
func weigh(bytes, wide int) int { return (bytes + wide/2 + 3) / 4 }

// build returns a request that fits the window, or else the smallest that there is. It measures
// whole bodies, so that nothing in them goes uncounted.
func (b *builder) build() (r request, fits bool) {
	r = b.encode(b.req.History, cut{})
	if tokens(r.body) <= b.window {
		return r, true
	}
	r = b.encode(b.req.History, b.choose())
	return r, tokens(r.body) <= b.window
}

// choose gives up, in this order: the bulk of huge old texts, earlier turns, the bulk of the longest
// texts, and this turn's earlier steps, which the model would otherwise repeat.
func (b *builder) choose() cut {
	fixed := tokens(b.encode(nil, cut{}).body)
	quarter := max(b.window-fixed, 0) / 4
	c := cut{oldLimit: max(quarter*4, shortest)} // four bytes to a token
	if b.size(c) <= b.window {
		return c
	}
	old, all := b.droppable()
	needed := b.size(cut{drop: old, oldLimit: c.oldLimit})
	if needed <= b.window {
		return b.dropUntil(c, 0, old, max(b.window-quarter, needed))
	}
	// Texts must be shortened whatever is dropped, so some recent history may as well stay.
	c = b.dropUntil(c, 0, old, needed+quarter)
	c.limit = shortest
	c = b.dropUntil(c, c.drop, all, b.window)
	const stride = 32
	c.limit += stride * sort.Search(b.window*4/stride, func(n int) bool {
		return b.size(cut{c.drop, c.oldLimit, shortest + (n+1)*stride}) > b.window
	})
	return c
}

func (b *builder) size(c cut) int { return tokens(b.encode(b.req.History, c).body) }

// dropUntil returns c with the smallest drop in a range that meets the target, or else the largest.
func (b *builder) dropUntil(c cut, least, most, target int) cut {
	c.drop = least + sort.Search(most-least, func(n int) bool {
		return b.size(cut{least + n, c.oldLimit, c.limit}) <= target
	})
	return c
}

// droppable counts the messages that may be left out: those of earlier turns, and all.
func (b *builder) droppable() (old, all int) {
	turn := turnStart(b.req.History)
	for i := range b.req.History {
		if mayDrop(b.req.History, i) {
			all++
			if i < turn {
				old++
			}
		}
	}
	return old, all
}

func mayDrop(history []Message, i int) bool { return !history[i].Pinned && i < len(history)-1 }

// turnStart returns where the current turn begins: at the newest question, or at an earlier pinned
// one from which only calls and pinned questions lead to it.
func turnStart(history []Message) int {
	start := -1
	for i, m := range slices.Backward(history) {
		switch {
		case m.Role != Assistant && (start < 0 || m.Pinned):
			start = i
		case start >= 0 && len(m.Calls) == 0:
			return start
		}
	}
	return max(start, 0)
}

// shorten takes out the middle of a text, since both ends may hold markers. A limit of 0 is none.
func shorten(text string, limit int) string {
	const note = "\n[… %d characters left out to fit …]\n"
	if limit == 0 || len(text) <= limit+len(note)+8 {
		return text
	}
	head, tail := limit*2/3, len(text)-limit/3
	for head > 0 && !utf8.RuneStart(text[head]) {
		head--
	}
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return text[:head] + fmt.Sprintf(note, utf8.RuneCountInString(text[head:tail])) + text[tail:]
}
