package slack

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"bobbin/internal/chat"
)

// slack-go's GetFile has no size cap, misses a sign-in page that comes without a redirect, and gives
// refusals that cannot be told from outages. So files are fetched from here.

const (
	downloadTimeout = time.Minute
	maxRedirects    = 5
)

var (
	errNotSlacks = errors.New("the file has no address at Slack")
	errSignIn    = errors.New("a sign-in page came in the file's place; check that the app has the scope files:read")
)

func (a *Adapter) getFile(ctx context.Context, f file, limit int64) (data []byte, err error) {
	link, err := url.Parse(f.link())
	if err != nil || !mayHaveToken(link, a.cfg.APIURL) {
		return nil, refused(errNotSlacks)
	}
	var servedAs string
	err = a.callWithin(ctx, downloadTimeout, "file", "", func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, link.String(), nil)
		if err != nil {
			return err
		}
		resp, err := a.do(req)
		if located, ok := errors.AsType[*url.Error](err); ok {
			return located.Err // the address holds the file's name, which is not for the log
		} else if err != nil {
			return err
		}
		defer resp.Body.Close()
		if resp.ContentLength > limit {
			return &http.MaxBytesError{Limit: limit}
		}
		servedAs = resp.Header.Get("Content-Type")
		data, err = io.ReadAll(http.MaxBytesReader(nil, resp.Body, limit))
		return err
	})
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge:
		return nil, refused(chat.ErrTooLarge)
	case err != nil:
		return nil, err
	case int64(len(data)) != f.Size && (isHTML(servedAs) || isHTML(http.DetectContentType(data))):
		return nil, refused(errSignIn) // a page that someone attached has the size that Slack states
	}
	return data, nil
}

func isHTML(mediaType string) bool { return strings.HasPrefix(mediaType, "text/html") }

// mayHaveToken tells whether link is at Slack, or where every call of the API takes the token anyway.
func mayHaveToken(link *url.URL, apiURL string) bool {
	if api, err := url.Parse(apiURL); err == nil && sameOrigin(link, api) {
		return true
	}
	host := "." + strings.ToLower(link.Hostname())
	return link.Scheme == "https" && (strings.HasSuffix(host, ".slack.com") || strings.HasSuffix(host, ".slack-gov.com"))
}

func sameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host)
}

// checkRedirect is stricter than net/http, which lets the token follow to another port or to plain HTTP.
func checkRedirect(req *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	if !sameOrigin(req.URL, via[0].URL) {
		req.Header.Del("Authorization")
	}
	return nil
}
