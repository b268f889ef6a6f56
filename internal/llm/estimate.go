package llm

import (
	"encoding/binary"
	"math/bits"
	"sync"
)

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

const (
	// A smaller request says more about a server's chat template than about its tokens.
	smallestSample = 1000
	maxScale       = 2.0
)

// gauge learns how many tokens a provider counts for each that we estimate. The scale never falls
// below 1, since a server that reports less may have cut the prompt, or left out what it had cached.
type gauge struct {
	mu     sync.Mutex
	excess float64 // the scale less 1
}

func (g *gauge) scale() float64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return 1 + g.excess
}

// observe moves the scale a quarter of the way, so that one odd conversation does not set it for all.
func (g *gauge) observe(r request, reported int) {
	if reported <= 0 || r.images > 0 || r.tokens < smallestSample {
		return
	}
	seen := min(max(float64(reported)/float64(r.tokens), 1), maxScale)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.excess += (seen - 1 - g.excess) / 4
}
