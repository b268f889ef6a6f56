package llm

import (
	"fmt"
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
	scale  float64 // the endpoint's, when the job came to it
	req    Request
	tools  toolset
	ollama bool // the last reply was signed by Ollama
}

// request is a measured request.
type request struct {
	body   []byte
	cut    cut
	tokens int // by our own estimate
	images int
	prefix uint32 // the fingerprint of what a reply to it follows
}

// cut says what to leave out of a history.
type cut struct {
	drop     int // this many of the oldest messages that may go
	oldLimit int // bytes for each text of an earlier turn; 0 is no limit
	limit    int // the same for every text
	images   int // how many of the newest stay
}

func (c cut) dropping(n int) cut {
	c.drop = n
	return c
}

// room is the window in tokens as we estimate them.
func (b *builder) room() int { return int(float64(b.window) / b.scale) }

// counted turns an estimate into what the provider is expected to count.
func (b *builder) counted(tokens int) int { return int(float64(tokens) * b.scale) }

// build returns a request that fits the room, or else the smallest that there is. It measures
// whole bodies, so that nothing in them goes uncounted, but leaves the images' bytes out of them.
func (b *builder) build() request {
	whole := cut{images: min(b.visible(), countImages(b.req.History))}
	r := b.encode(b.req.History, whole, false)
	for ; r.tokens > b.room() && whole.images >= 0; whole.images-- {
		r = b.encode(b.req.History, b.choose(whole), false)
	}
	return r
}

// body returns a request as it is sent.
func (b *builder) body(r request) []byte {
	if r.images == 0 {
		return r.body
	}
	return b.encode(b.req.History, r.cut, true).body
}

// choose gives up, in this order: the bulk of huge old texts, earlier turns, the bulk of the longest
// texts, and this turn's earlier steps, which the model would otherwise repeat.
func (b *builder) choose(c cut) cut {
	room, fixed := b.room(), b.encode(nil, cut{}, false).tokens
	quarter := max(room-fixed, 0) / 4
	c.oldLimit = max(quarter*4, shortest) // four bytes to a token
	if b.size(c) <= room {
		return c
	}
	old, all := b.droppable()
	needed := b.size(c.dropping(old))
	if needed <= room {
		return b.dropUntil(c, 0, old, max(room-quarter, needed))
	}
	// Texts must be shortened whatever is dropped, so some recent history may as well stay.
	c = b.dropUntil(c, 0, old, needed+quarter)
	c.limit = shortest
	c = b.dropUntil(c, c.drop, all, room)
	const stride = 32
	c.limit += stride * sort.Search(room*4/stride, func(n int) bool {
		longer := c
		longer.limit += (n + 1) * stride
		return b.size(longer) > room
	})
	return c
}

func (b *builder) size(c cut) int { return b.encode(b.req.History, c, false).tokens }

// dropUntil returns c with the smallest drop in a range that meets the target, or else the largest.
func (b *builder) dropUntil(c cut, least, most, target int) cut {
	return c.dropping(least + sort.Search(most-least, func(n int) bool { return b.size(c.dropping(least+n)) <= target }))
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
