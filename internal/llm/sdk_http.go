package llm

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"

	openai "github.com/sashabaranov/go-openai"

	"bobbin/internal/config"
)

// go-openai cannot send extra fields, headers or empty strings, refuses some requests by the model's
// name, and drops a failure's headers. So it is handed a blank request, and its HTTP client puts in
// the real body and turns a failure into our own error.

const (
	maxErrorBody = 64 << 10
	maxListBody  = 16 << 20
)

// exchange passes through the SDK, in the context, what its types cannot carry.
type exchange struct {
	request  []byte
	response io.ReadCloser
}

type exchangeKey struct{}

func newSDK(cfg config.Model, transport http.RoundTripper) *openai.Client {
	c := openai.DefaultConfig(cfg.APIKey)
	c.BaseURL = cfg.BaseURL
	c.HTTPClient = newDoer(cfg, transport)
	return openai.NewClientWithConfig(c)
}

func newDoer(cfg config.Model, transport http.RoundTripper) doer {
	return doer{headers: cfg.Headers, client: &http.Client{
		Transport: transport,
		// A redirect would take the operator's headers to another host, or turn the POST into a GET.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

type doer struct {
	client  *http.Client
	headers map[string]string
}

func (d doer) Do(req *http.Request) (*http.Response, error) {
	for name, value := range d.headers {
		req.Header.Set(name, value)
	}
	x, streams := req.Context().Value(exchangeKey{}).(*exchange)
	if streams {
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(x.request)), nil }
		req.Body, _ = req.GetBody()
		req.ContentLength = int64(len(x.request))
	}
	resp, err := d.client.Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode >= http.StatusMultipleChoices || strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html") {
		defer resp.Body.Close()
		body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody)) // the status is enough if this breaks
		return nil, refusal(resp.StatusCode, resp.Header, body)
	}
	if streams {
		x.response = resp.Body
	} else {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxListBody)
	}
	return resp, nil
}

func openStream(ctx context.Context, sdk *openai.Client, responses bool, body []byte) (_ *eventStream, err error) {
	x := &exchange{request: body}
	if ctx = context.WithValue(ctx, exchangeKey{}, x); responses {
		_, err = sdk.CreateResponseStream(ctx, openai.CreateResponseRequest{})
	} else {
		_, err = sdk.CreateChatCompletionStream(ctx, openai.ChatCompletionRequest{})
	}
	return newEventStream(x.response), err
}
