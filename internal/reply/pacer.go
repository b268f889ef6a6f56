package reply

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"bobbin/internal/cache"
	"bobbin/internal/chat"
	"bobbin/internal/pace"
)

const (
	// tidyWithin is how soon the budget must be able to tidy every card that is showing.
	tidyWithin = time.Minute
	// forgetCard is when a card that this process has not touched stops counting as showing.
	forgetCard = 10 * time.Minute
	// A channel keeps room for the answer of every running turn, but a turn that has gone longTurn
	// without a card may take all but keptAnswers of those places.
	longTurn    = 3 * time.Second
	keptAnswers = 2
	// outageAfter is how many posts must fail in a row for the whole platform to count as down.
	outageAfter = 3
)

// These spare the limit on reading threads, which live questions need too.
var (
	probeRate = pace.Rate{N: 1, Per: 3 * time.Second} // retries during an outage, each of which looks first
	checkRate = pace.Rate{N: 15, Per: time.Minute}    // checks for deleted questions after a crash
)

// pacer decides what thinking messages may spend of one platform's rate limits. It grants at once
// or not at all, so that whatever is shown later is the newest state. Answers go at once, unless the
// platform has refused others: then they return in single file, and not in a herd. Each of several
// nodes has an equal share of every limit, so that they need not tell each other what they spend.
type pacer struct {
	traits               chat.Traits
	nodes                func() int
	edits, posts, typing pace.Window
	channels             *cache.Cache[string, *pace.Window] // recent posts, by place
	quiet                pace.Gate                          // places where a call was refused lately

	probes, checks pace.Window
	full, crowded  pace.Gate    // places whose posts must wait, and where they have had to lately
	failures       atomic.Int32 // posts that have failed in a row

	mu      sync.Mutex           // guards the maps, and makes a check and its spending one step
	running map[string]int       // turns that will soon answer, by place
	showing map[string]time.Time // cards that will need tidying
}

func newPacer(t chat.Traits, nodes func() int) *pacer {
	share := func(rate pace.Rate) pace.Window { return pace.Window{Rate: rate, Among: nodes} }
	return &pacer{
		traits: t, nodes: nodes,
		edits: share(t.Edits), posts: share(t.Posts), typing: share(t.Typing), probes: share(probeRate), checks: share(checkRate),
		channels: cache.New[string, *pace.Window](4096, forgetCard),
		running:  map[string]int{}, showing: map[string]time.Time{},
	}
}

// expect adds to the number of answers that a thread's channel must keep room for.
func (p *pacer) expect(t chat.Thread, answers int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	place := t.Place()
	if p.running[place] += answers; p.running[place] == 0 {
		delete(p.running, place)
	}
}

// answerIn counts a try at a reply and returns 0, or else returns how long the try must wait.
func (p *pacer) answerIn(t chat.Thread, retry bool) time.Duration {
	if retry && p.failures.Load() >= outageAfter {
		if wait := p.probes.Take(); wait > 0 {
			return wait
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if wait := p.full.Closed(t.Place()); wait > 0 {
		return wait
	}
	if p.crowded.Closed(t.Place()) > 0 && p.channel(t).Room() == 0 {
		p.crowded.Close(t.Place(), 2*p.traits.ChannelPosts.Per)
		return p.channel(t).Take() + 20*time.Millisecond // the platform counted each a little later than we did
	}
	p.spendPost(t)
	return 0
}

// posted notes how a reply's post went.
func (p *pacer) posted(t chat.Thread, err error) {
	if err == nil {
		p.failures.Store(0)
		return
	}
	switch failure := chat.Classify(err); {
	case failure.RetryAfter > 0 && p.traits.ChannelPosts.N > 0:
		p.full.Close(t.Place(), failure.RetryAfter)
		p.crowded.Close(t.Place(), failure.RetryAfter+2*p.traits.ChannelPosts.Per)
	case failure.RetryAfter == 0 && failure.Passing():
		p.failures.Add(1)
	}
}

func (p *pacer) refused(t chat.Thread, wait time.Duration) { p.quiet.Close(t.Place(), wait) }

func (p *pacer) mayType(t chat.Thread) bool {
	return p.quiet.Closed(t.Place()) == 0 && p.typing.Take() == 0
}

// mayPost grants a new card if that leaves room for the answers that are coming and for tidying.
func (p *pacer) mayPost(t chat.Thread, card string, waited time.Duration) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.sparePost(t, waited) || !p.spareEdit() {
		return false
	}
	p.spendPost(t)
	p.showing[card] = time.Now()
	return true
}

// mayRemark tells whether a post that is no answer, and needs no tidying, would delay none.
func (p *pacer) mayRemark(t chat.Thread, waited time.Duration) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sparePost(t, waited)
}

// mayEdit grants an edit if the card has had to wait its share, and room is left for tidying.
func (p *pacer) mayEdit(t chat.Thread, card string, sinceLast time.Duration) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.showing[card] = time.Now()
	var share time.Duration
	if rate := p.edits.Share(); rate.N > 0 { // spread two thirds of the budget evenly
		share = rate.Per * time.Duration(len(p.showing)) * 3 / time.Duration(2*rate.N)
	}
	return sinceLast >= max(p.traits.EditGap, share) && p.quiet.Closed(t.Place()) == 0 &&
		p.spareEdit() && p.edits.Take() == 0
}

// tidyIn grants the tidying of a card and returns 0, or else returns how long to wait.
func (p *pacer) tidyIn() time.Duration { return p.edits.Take() }

// adopt notes a card that an earlier lease posted.
func (p *pacer) adopt(card string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.showing[card] = time.Now()
}

// forget notes that a card needs no tidying.
func (p *pacer) forget(card string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.showing, card)
}

// The methods below need p.mu held.

func (p *pacer) sparePost(t chat.Thread, waited time.Duration) bool {
	answers := p.running[t.Place()]
	if waited > longTurn {
		answers = min(answers, keptAnswers)
	}
	answers /= max(1, p.nodes()) // or a share of one post would never allow a card
	return p.quiet.Closed(t.Place()) == 0 && p.crowded.Closed(t.Place()) == 0 &&
		p.posts.Room() > p.posts.Share().N/2 && p.channel(t).Room() > answers
}

func (p *pacer) spareEdit() bool {
	maps.DeleteFunc(p.showing, func(_ string, touched time.Time) bool { return time.Since(touched) > forgetCard })
	kept := time.Duration(len(p.showing)) * p.edits.Share().Per / tidyWithin
	return p.edits.Room() > int(kept)
}

func (p *pacer) spendPost(t chat.Thread) {
	p.posts.Add()
	if p.traits.ChannelPosts.N > 0 {
		window := p.channel(t)
		window.Add()
		p.channels.Put(t.Place(), window)
	}
}

func (p *pacer) channel(t chat.Thread) *pace.Window {
	if window, ok := p.channels.Get(t.Place()); ok {
		return window
	}
	return &pace.Window{Rate: p.traits.ChannelPosts, Among: p.nodes}
}
