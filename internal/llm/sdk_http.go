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
	response io.Reader
}

type exchangeKey struct{}

func newSDK(cfg config.Model, transport http.RoundTripper) *openai.Client {
	c := openai.DefaultConfig(cfg.APIKey)
	c.BaseURL = cfg.BaseURL
	c.HTTPClient = doer{headers: cfg.Headers, client: &http.Client{
		Transport: transport,
		// A redirect would take the operator's headers to another host, or turn the POST into a GET.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	return openai.NewClientWithConfig(c)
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
		x.response, resp.Body = resp.Body, newEventFilter(resp.Body)
	} else {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxListBody)
	}
	return resp, nil
}

// eventStream yields the payloads of a streamed reply.
type eventStream struct {
	sdkStream
	body io.Reader
}

type sdkStream interface {
	RecvRaw() ([]byte, error)
	io.Closer
}

func openStream(ctx context.Context, sdk *openai.Client, responses bool, body []byte) (*eventStream, error) {
	x := &exchange{request: body}
	ctx = context.WithValue(ctx, exchangeKey{}, x)
	var stream sdkStream
	var err error
	if responses {
		stream, err = sdk.CreateResponseStream(ctx, openai.CreateResponseRequest{})
	} else {
		stream, err = sdk.CreateChatCompletionStream(ctx, openai.ChatCompletionRequest{})
	}
	return &eventStream{stream, x.response}, err
}

// drain reads on to the body's end. The SDK stops short of it, which costs the connection.
func (s *eventStream) drain() {
	_, _ = io.CopyN(io.Discard, s.body, maxErrorBody)
}
