package slack

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	slackgo "github.com/slack-go/slack"

	"bobbin/internal/lenient"
)

// For one block that it cannot decode, slack-go drops a whole event or page of history, or takes a post
// that was made for a failure. It also takes the reply "{}" for an empty list. So messages, files and
// groups are read from here.

const pageSize = 200

// query asks for a thread's messages, oldest first, or without a root for a channel's, newest first.
// The bounds are included, and a thread's root may head any page whatever they are.
type query struct {
	channel, root  string
	oldest, latest string
	cursor         string
}

type page struct {
	slackgo.SlackResponse
	Messages []message `json:"messages"`
}

// page reads at once, whatever room is left.
func (a *Adapter) page(ctx context.Context, q query) (page, error) {
	if q.root != "" {
		a.threadReads.Add()
	}
	return a.fetchPage(ctx, q)
}

func (a *Adapter) fetchPage(ctx context.Context, q query) (p page, err error) {
	method := "conversations.history"
	if q.root != "" {
		method = "conversations.replies"
	}
	form := url.Values{"channel": {q.channel}, "limit": {strconv.Itoa(pageSize)}, "inclusive": {"1"}, "include_all_metadata": {"1"}}
	for name, value := range map[string]string{"ts": q.root, "oldest": q.oldest, "latest": q.latest, "cursor": q.cursor} {
		if value != "" {
			form.Set(name, value)
		}
	}
	err = a.fetch(ctx, method, form, &p, &p.SlackResponse)
	return p, err
}

// written is Slack's answer to a post or an edit.
type written struct {
	slackgo.SlackResponse
	TS      string `json:"ts"`
	Message struct {
		TS       string `json:"ts"`
		ThreadTS string `json:"thread_ts"`
	} `json:"message"`
}

func (a *Adapter) write(ctx context.Context, method string, form url.Values) (w written, err error) {
	if err = a.fetch(ctx, method, form, &w, &w.SlackResponse); err == nil && w.TS == "" {
		err = classify(errEmptyReply)
	}
	return w, err
}

// fetch calls a method, and decodes the answer into reply, of which outcome is a part.
func (a *Adapter) fetch(ctx context.Context, method string, form url.Values, reply any, outcome *slackgo.SlackResponse) error {
	return a.call(ctx, method, form.Get("channel"), func(ctx context.Context) error {
		body, err := a.postForm(ctx, method, form)
		if err != nil {
			return err
		}
		if err := lenient.Decode(body, reply); err != nil || outcome.Ok {
			return err
		}
		if outcome.Error == "" {
			return errEmptyReply
		}
		return outcome.Err()
	})
}

func (a *Adapter) postForm(ctx context.Context, method string, form url.Values) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, a.cfg.APIURL+method, strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := a.do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return io.ReadAll(resp.Body)
}

// do sends a request with the token. It fails with slack-go's errors, so that one function classifies them all.
func (a *Adapter) do(req *http.Request) (*http.Response, error) {
	req.Header.Set("Authorization", "Bearer "+a.cfg.BotToken)
	resp, err := a.http.Do(req)
	if err != nil || resp.StatusCode == http.StatusOK {
		return resp, err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusTooManyRequests {
		seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After"))
		return nil, &slackgo.RateLimitedError{RetryAfter: time.Duration(seconds) * time.Second}
	}
	return nil, slackgo.StatusCodeError{Code: resp.StatusCode, Status: resp.Status}
}

// walk hands each message of a query to visit, a page at a time, until visit has seen enough.
func walk(ctx context.Context, fetch func(context.Context, query) (page, error), q query, visit func(*message) (more bool)) error {
	for {
		p, err := fetch(ctx, q)
		if err != nil {
			return err
		}
		for i := range p.Messages {
			if m := &p.Messages[i]; (q.cursor == "" || m.TS != q.root) && !visit(m) {
				return nil
			}
		}
		if q.cursor = p.ResponseMetadata.Cursor; q.cursor == "" {
			return nil
		}
	}
}
