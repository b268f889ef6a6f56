package llm

import (
	"regexp"
	"strconv"
	"strings"
)

// quirks are the ways in which a provider wants its requests to differ from the usual.
type quirks uint16

const (
	completionTokens quirks = 1 << iota // the output limit is called max_completion_tokens
	noEffort                            // takes tools only with reasoning_effort "none"
	noUsageOption                       // refuses stream_options
	cacheControl                        // caches a prompt only when asked to
	reasoningKey                        // wants reasoning_content on every assistant message
	noReasoning                         // refuses the reasoning that it sent
	signedCalls                         // wants a signature on calls, and a name on results
	nineCharIDs                         // wants call ids of nine letters and digits
	noEncryption                        // has no encrypted reasoning to include
	noVision                            // refuses all images
	staleEcho                           // refused a signature in this request; never remembered
)

func (q quirks) has(other quirks) bool { return q&other != 0 }

// known is matched against "host model". Names count too, since a proxy hides the host.
var known = []struct {
	pattern *regexp.Regexp
	quirks  quirks
}{
	{regexp.MustCompile(`^api\.openai\.com|\.azure\.com| (o\d|gpt-[5-9])`), completionTokens},
	{regexp.MustCompile(` gpt-(5\.6|6-luna|6-sol|6\.1-terra)`), noEffort},
	{regexp.MustCompile(`^api\.mistral\.ai`), noUsageOption},
	{regexp.MustCompile(`mi[sx]tral|(code|dev|magi|mini)stral`), nineCharIDs},
	{regexp.MustCompile(` ~?anthropic/`), cacheControl},
	{regexp.MustCompile(`^api\.(deepseek|moonshot)\.| (deepseek-(flash|v\d|chat|reasoner)|kimi-)`), reasoningKey},
	{regexp.MustCompile(`^generativelanguage\.| (models/)?gemini-`), signedCalls},
}

func knownQuirks(host, model string) (q quirks) {
	subject := host + " " + strings.ToLower(model)
	for _, k := range known {
		if k.pattern.MatchString(subject) {
			q |= k.quirks
		}
	}
	return q
}

// lessons turn a refusal into a change of quirks, for models that are not known or have changed.
var lessons = []struct {
	pattern          *regexp.Regexp
	set, clear, flip quirks
}{
	{pattern: regexp.MustCompile(`max_completion_tokens`), flip: completionTokens},
	{pattern: regexp.MustCompile(`reasoning_effort`), flip: noEffort},
	{pattern: regexp.MustCompile(`stream_options`), set: noUsageOption},
	{pattern: regexp.MustCompile(`cache_control`), clear: cacheControl},
	{pattern: regexp.MustCompile(`reasoning_content.{0,60}(missing|passed back|required)|missing.{0,20}reasoning_content`), set: reasoningKey},
	{pattern: regexp.MustCompile(`reasoning_content|["'.]reasoning\\?["']`), set: noReasoning, clear: reasoningKey},
	{pattern: regexp.MustCompile(`thought.signature|function_response\.name`), set: signedCalls},
	{pattern: regexp.MustCompile(`tool call id`), set: nineCharIDs},
	{pattern: regexp.MustCompile(`encrypted content is not supported`), set: noEncryption},
	{pattern: regexp.MustCompile(`bound to a different conversation|signature|encrypted.content|item.{0,80}'reasoning'|'reasoning' item`), set: staleEcho},
}

// profile is how to write requests for one model.
type profile struct {
	quirks         quirks
	window, output int // in tokens

	// These last for one request.
	adapted bool   // it has changed since it was looked up
	sight   int    // the most images to send
	flipped quirks // those that have been tried both ways
}

const (
	// A window below this is more likely a wrong guess than the model's, and is not remembered.
	smallestWindow = 1024
	smallestOutput = 1024
)

var (
	overflowSign = regexp.MustCompile(overflow)
	outputSign   = regexp.MustCompile(outputTooLarge)
	statedLimit  = regexp.MustCompile(`(?:"n_ctx":|context length (?:is|of|of only)|tokens >|limit:?|limit of|\[1,|allowed \() ?(\d{3,9})\b`)
)

// adapt changes the profile as a refusal of a request of sent tokens suggests, if it does.
func (p *profile) adapt(f *failure, sent, images int) bool {
	before := *p
	switch {
	case f.cause == TooLong && (images == 0 || p.oversized(f)):
		p.shrink(f, sent)
	case f.cause == Misconfigured:
		p.learn(f.body)
	}
	if *p == before && images > 0 {
		p.hide(f, images)
	}
	changed := *p != before
	p.adapted = p.adapted || changed
	return changed
}

func (p *profile) learn(refusal string) {
	for _, l := range lessons {
		if q := (p.quirks|l.set)&^l.clear ^ l.flip; q != p.quirks && p.flipped&l.flip == 0 && l.pattern.MatchString(refusal) {
			p.quirks, p.flipped = q, p.flipped|l.flip
			return
		}
	}
}

// window returns the size of the model's context if the failure shows it, or else 0.
func (f *failure) window() int {
	if match := statedLimit.FindStringSubmatch(f.body); match != nil && overflowSign.MatchString(f.body) {
		limit, _ := strconv.Atoi(match[1])
		return limit
	}
	return f.context
}

// oversized tells whether a refusal shows the profile's own limits to be too high. Any other overflow
// of a request with images may be their doing, and must not shrink the window for everyone.
func (p *profile) oversized(f *failure) bool {
	if limit := f.window(); limit > 0 {
		return limit < p.window+p.output
	}
	return outputSign.MatchString(f.body)
}

// shrink lowers the output limit as well as the window, since many servers count it in.
func (p *profile) shrink(f *failure, sent int) {
	halved := min(p.output, max(p.output/2, smallestOutput))
	if limit := f.window(); limit > 0 {
		window, output := min(p.window, limit*3/4), min(p.output, limit/4)
		if sent <= window && output == p.output { // it counts more tokens than we do
			window = sent * 2 / 3
		}
		p.window, p.output = window, output
		return
	}
	if outputSign.MatchString(f.body) {
		p.output = halved
		return
	}
	p.window = min(p.window, sent) * 2 / 3
	if p.output > sent/2 {
		p.output = halved
	}
}
