package tools

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/htmlindex"

	"bobbin/internal/secret"
)

const (
	maxRedirects = 5
	minPrivate   = 6 // bytes; masking anything shorter would shred a server's message

	errRedirects lasting = "The server redirected too many times."
)

// endpoint is a configured address. No error that it returns reveals the address or its headers.
type endpoint struct {
	client  *http.Client
	url     *url.URL
	header  http.Header
	maxBody int64
	private *secret.Redactor // for servers that quote the request when they refuse it
}

func newEndpoint(client *http.Client, address string, headers map[string]string, maxBody int64) (*endpoint, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return nil, errors.New("the address is not a valid URL")
	}
	header := http.Header{"User-Agent": {"bobbin"}}
	for name, value := range headers {
		header.Set(name, value)
	}
	private := slices.DeleteFunc(secret.OfRequest(u, headers), func(s string) bool { return len(s) < minPrivate })
	return &endpoint{client, u, header, maxBody, secret.NewRedactor(private)}, nil
}

// get returns the start of the body at u as text. The query is added to the configured one.
func (e *endpoint) get(ctx context.Context, u url.URL, query url.Values) (string, error) {
	u.RawQuery = strings.Trim(e.url.RawQuery+"&"+query.Encode(), "&")
	_, text, err := e.send(ctx, &http.Request{Method: http.MethodGet, URL: &u, Header: e.header.Clone()})
	return text, err
}

// write sends a JSON body to u, and returns the status and the start of the reply. The endpoint's
// client must be direct.
func (e *endpoint) write(ctx context.Context, method string, u url.URL, body []byte) (string, error) {
	u.RawQuery = e.url.RawQuery
	header := e.header.Clone()
	header.Set("Content-Type", cmp.Or(header.Get("Content-Type"), "application/json"))
	// A body with no GetBody cannot be replayed. Otherwise net/http sends a request again when a
	// reused connection breaks, if its method or an Idempotency-Key header suggests that it may.
	status, text, err := e.send(ctx, &http.Request{
		Method: method, URL: &u, Header: header, Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
	})
	r, wasRefused := errors.AsType[refusal](err)
	switch {
	case err == nil, wasRefused && r.status == http.StatusSeeOther: // which says "done; the outcome is over there"
		return describe(status, text), nil
	case wasRefused && r.status/100 != 4:
		return "", errors.New(r.Error()) // not lasting, since the server may have acted
	}
	return "", err
}

func (e *endpoint) send(ctx context.Context, req *http.Request) (status int, text string, err error) {
	resp, err := e.client.Do(req.WithContext(ctx))
	if err != nil {
		return 0, "", plainly(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, e.maxBody))
	if err != nil {
		return 0, "", plainly(err)
	}
	text = asText(body, resp.Header.Get("Content-Type"))
	if resp.StatusCode/100 != 2 {
		return resp.StatusCode, "", refused(resp, e.private.Redact(text))
	}
	return resp.StatusCode, text, nil
}

// refusal is a response whose status is not 2xx.
type refusal struct {
	error  // lasting, unless a second attempt made at once might work
	status int
}

func (r refusal) Unwrap() error { return r.error }

func refused(resp *http.Response, detail string) refusal {
	status := resp.StatusCode
	passing := status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
	if wait := resp.Header.Get("Retry-After"); passing && (wait == "" || wait == "0") {
		return refusal{errors.New(describe(status, detail)), status}
	}
	return refusal{lasting(describe(status, detail)), status}
}

func describe(status int, detail string) string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s\n%s", status, http.StatusText(status), detail))
}

// direct returns a client that follows no redirect.
func direct(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// following returns a client that follows redirects, and keeps its headers to their origin.
func following(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, CheckRedirect: checkRedirect}
}

// checkRedirect drops every header once a request has left its origin. net/http drops only a few
// well-known ones, ignores the port, and adds a Referer that holds the query.
func checkRedirect(req *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return errRedirects
	}
	if slices.ContainsFunc(via, func(hop *http.Request) bool {
		return hop.URL.Scheme != req.URL.Scheme || hop.URL.Host != req.URL.Host
	}) {
		req.Header = http.Header{}
	}
	return nil
}

// plainly words a transport's error afresh, since its own text names the address.
func plainly(err error) error {
	if cause, ok := errors.AsType[lasting](err); ok {
		return cause
	}
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return lasting("The server's certificate is not trusted.")
	case errors.As(err, new(*net.DNSError)):
		return errors.New("the server's name could not be resolved")
	case errors.Is(err, syscall.ECONNREFUSED):
		return errors.New("the server refused the connection")
	}
	return errors.New("the connection to the server failed")
}

var textual = regexp.MustCompile(`^text/|(json|xml|yaml)$`)

// asText decodes a body from its declared charset, or describes it if it is not text.
func asText(body []byte, contentType string) string {
	media, params, _ := mime.ParseMediaType(contentType)
	if charset, err := htmlindex.Get(params["charset"]); err == nil {
		body, _ = charset.NewDecoder().Bytes(body) // decoders replace bad bytes and do not fail
	}
	sniffed := http.DetectContentType(body)
	if slices.Contains(body, 0) || !textual.MatchString(media) && !textual.MatchString(sniffed) {
		return fmt.Sprintf("[Binary data (%s), not shown.]", cmp.Or(media, sniffed))
	}
	return string(body)
}
