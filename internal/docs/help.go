package docs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"bobbin/internal/access"
	"bobbin/internal/chat"
	"bobbin/internal/llm"
	"bobbin/internal/search"
	"bobbin/memory"
	"bobbin/tools"
)

const (
	maxAnswers = 500  // of a profile
	maxTitle   = 150  // characters
	maxAnswer  = 3000 // characters

	promoteDescription = "Add this thread's solution to what search_docs finds, when the moderator asks. " +
		"Write it as a self-contained answer, without people's names. It replaces any earlier one from this thread."
	withdrawDescription = "Remove this thread's promoted answer from what search_docs finds."
)

// help is what a library needs for help channels. The zero value serves none.
type help struct {
	profiles []string
	link     func(chat.Thread) string
	values   memory.Values
	index    *answerIndex
}

// AddHelp lets moderators promote answers in the places of some profiles. It must be called before
// Tool, HelpTools and Run. link gives a thread's address, or "".
func (l *Library) AddHelp(values memory.Values, profiles []string, link func(chat.Thread) string) {
	mirror := search.NewMirror(decodeAnswers, Answer.passage, l.embedder, l.log)
	l.help = help{profiles, link, values, &answerIndex{Mirror: mirror, values: values}}
}

func (h help) on() bool { return len(h.profiles) > 0 }

func (h help) admits(u tools.User) bool { return slices.Contains(h.profiles, u.Help) }

// answersOf names a profile's answers among a result's sources.
func answersOf(profile string) string { return "answers promoted in " + profile }

func (h help) quotes(ctx context.Context, u tools.User, query string, limit int) ([]quote, llm.Usage, error) {
	if !h.admits(u) {
		return nil, llm.Usage{}, nil
	}
	found, usage, err := h.index.find(ctx, u.Help, query, limit)
	var quotes []quote
	for _, a := range found {
		quotes = append(quotes, quote{answersOf(a.Profile), "Promoted answer: " + a.Title, h.link(a.Thread), a.Text})
	}
	return quotes, usage, err
}

type promotion struct {
	Title string `json:"title" jsonschema:"the question that it answers"`
	Text  string `json:"text" jsonschema:"the answer, in Markdown"`
}

// HelpTools returns promote_answer and withdraw_answer, or none if there are no help channels.
func (l *Library) HelpTools() []tools.Tool {
	if !l.help.on() {
		return nil
	}
	promote := tools.Define("promote_answer", promoteDescription, l.promote)
	// The limits are in the schema, so that nobody is asked to approve a text that is then refused.
	for name, most := range map[string]int{"title": maxTitle, "text": maxAnswer} {
		promote.Schema.Properties[name].MinLength, promote.Schema.Properties[name].MaxLength = new(1), new(most)
	}
	all := []tools.Tool{promote, tools.Define("withdraw_answer", withdrawDescription, l.withdraw)}
	for i := range all {
		all[i].Writes, all[i].Approvers = true, access.List{access.Asker}
		all[i].May = func(u tools.User, _ string) bool { return l.help.admits(u) && u.Moderator && !u.Scheduled }
	}
	return all
}

func (l *Library) promote(ctx context.Context, call tools.Call, p promotion) (tools.Result, error) {
	a := Answer{
		Thread: call.Thread, Profile: call.Asker.Help, Moderator: call.Asker.ID, Time: time.Now().UTC(),
		Title: strings.Join(strings.Fields(l.redact(p.Title)), " "), Text: strings.TrimSpace(l.redact(p.Text)),
	}
	if a.Title == "" || a.Text == "" {
		return tools.Result{Text: "Nothing was promoted. Give both a title and a text.", Failed: true}, nil
	}
	switch replaced, err := replace(ctx, l.help.values, a.Key(), &a); {
	case errors.Is(err, errFull):
		return tools.Result{Text: fmt.Sprintf("Nothing was promoted, since %v. Withdraw one first.", errFull), Failed: true}, nil
	case err != nil:
		return tools.Result{}, l.unstored(err)
	case replaced:
		return tools.Result{Text: "Promoted, in place of this thread's earlier answer."}, nil
	}
	return tools.Result{Text: "Promoted."}, nil
}

func (l *Library) withdraw(ctx context.Context, call tools.Call, _ struct{}) (tools.Result, error) {
	switch found, err := replace(ctx, l.help.values, call.Thread.Key(), nil); {
	case err != nil:
		return tools.Result{}, l.unstored(err)
	case !found:
		return tools.Result{Text: "This thread has no promoted answer. One is withdrawn in the thread that it came from.", Failed: true}, nil
	}
	return tools.Result{Text: "Withdrawn."}, nil
}

// unstored keeps the store's error, which may hold its address, from the model.
func (l *Library) unstored(err error) error {
	l.log.Warn("a promoted answer could not be changed", "error", err)
	return errors.New("the store failed")
}
