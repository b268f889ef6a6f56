package llm

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"bobbin/internal/config"
)

// What stands in where a provider demands a message and the history has none.
const (
	opening  = "(The conversation so far follows.)"
	bridge   = "(I have read the results.)"
	goOn     = "(Go on.)"
	noResult = "(no output)"
)

var (
	plainID = regexp.MustCompile(`^[A-Za-z0-9_-]{1,40}$`)
	nineID  = regexp.MustCompile(`^[A-Za-z0-9]{9}$`)
)

// step is a message that every provider accepts.
type step struct {
	role   Role
	text   string
	images []Image
	calls  []Call
	echo   echo // zero unless the model being asked wrote it
	open   bool // no answer has followed it yet
}

// steps returns a valid history: it starts with the user and ends with the user or a result,
// roles alternate, nothing is empty, and each call has a good name, id and arguments.
func (b *builder) steps(history []Message, c cut) []step {
	seq := sequence{steps: make([]step, 0, len(history)+2)}
	ids := map[string]int{}
	turn := turnStart(history)
	older := countImages(history) - c.images // how many images are yet to be left out
	for i, m := range history {
		hidden := older
		older -= countImages(history[i : i+1])
		if c.drop > 0 && mayDrop(history, i) {
			c.drop--
			continue
		}
		limit := c.limit
		if i < turn && (limit == 0 || c.oldLimit < limit) {
			limit = c.oldLimit
		}
		s := b.step(m, limit, ids)
		if s.role == User {
			s.show(m.Images, hidden)
		}
		if b.endpoint.Protocol == config.Text {
			seq.add(labelled(s))
			seq.add(observations(s))
		} else {
			seq.add(s)
		}
	}
	return seq.end()
}

func (b *builder) step(m Message, limit int, ids map[string]int) step {
	s := step{role: User}
	if strings.TrimSpace(m.Text) != "" {
		s.text = shorten(m.Text, limit)
	}
	if m.Role != Assistant {
		return s
	}
	s.role, s.echo = Assistant, b.ownEcho(m, limit)
	for _, call := range m.Calls {
		if strings.TrimSpace(call.Result) == "" {
			call.Result = noResult
		}
		s.calls = append(s.calls, Call{
			ID:        b.callID(call.ID, s.echo.By != "", ids),
			Name:      safeName(call.Name),
			Arguments: safeArguments(call.Arguments, limit),
			Result:    shorten(call.Result, limit),
		})
	}
	return s
}

// callID keeps an id if it can. Another is derived from it, so that it is the same each time.
// Kimi's ids hold characters that others refuse, and it needs them back as they were.
func (b *builder) callID(id string, own bool, uses map[string]int) string {
	good := own && id != "" || plainID.MatchString(id)
	if b.quirks.has(nineCharIDs) {
		good = nineID.MatchString(id)
	}
	for !good || uses[id] > 0 {
		uses[id]++
		sum := sha256.Sum256(fmt.Append(nil, id, uses[id]))
		id, good = base32.StdEncoding.EncodeToString(sum[:6])[:9], true
	}
	uses[id]++
	return id
}

// newID returns a call id in the one form that every provider takes.
func newID() string { return rand.Text()[:9] }

// safeArguments returns a JSON object. The call's result says what was wrong with anything else.
func safeArguments(arguments string, limit int) string {
	if !strings.HasPrefix(strings.TrimSpace(arguments), "{") || !json.Valid([]byte(arguments)) {
		return "{}"
	}
	if short := shorten(arguments, limit); short != arguments {
		return string(marshal(nil, map[string]string{"shortened": short}))
	}
	return arguments
}

// sequence puts steps in an order of roles that the strictest chat templates accept.
type sequence struct {
	steps []step
	texts []string // of the last step, which may yet be merged with more
}

func (q *sequence) add(s step) {
	if s.text == "" && len(s.calls)+len(s.images) == 0 {
		return
	}
	switch last := q.last(); {
	case last.role == "" && s.role == Assistant:
		q.add(step{role: User, text: opening})
	case len(last.calls) > 0 && s.role == User:
		q.add(step{role: Assistant, text: bridge})
	}
	if last := q.last(); last.role == s.role && len(last.calls) == 0 {
		s.images = slices.Concat(last.images, s.images)
		q.steps[len(q.steps)-1] = s
	} else {
		q.join()
		q.steps = append(q.steps, s)
	}
	if s.text != "" {
		q.texts = append(q.texts, s.text)
	}
}

func (q *sequence) last() step {
	if len(q.steps) == 0 {
		return step{}
	}
	return q.steps[len(q.steps)-1]
}

func (q *sequence) join() {
	if len(q.texts) > 0 {
		q.steps[len(q.steps)-1].text = strings.Join(q.texts, "\n\n")
		q.texts = q.texts[:0]
	}
}

func (q *sequence) end() []step {
	if last := q.last(); last.role != User && len(last.calls) == 0 {
		q.add(step{role: User, text: goOn})
	}
	q.join()
	for i := len(q.steps) - 1; i >= 0; i-- {
		s := &q.steps[i]
		if s.role == Assistant && len(s.calls) == 0 && s.text != bridge {
			break
		}
		s.open = true
	}
	return q.steps
}
