package tools

import (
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
	path, _, _ := strings.Cut(u.Path, "{")
	private := []string{u.Host, u.Hostname(), path, u.RawQuery}
	for _, values := range u.Query() {
		private = append(private, values...)
	}
	header := http.Header{"User-Agent": {"bobbin"}}
	for name, value := range headers {
		header.Set(name, value)
		private = append(private, value, value[strings.LastIndex(value, " ")+1:]) // a token, without "Bearer"
	}
	private = slices.DeleteFunc(private, func(s string) bool { return len(s) < minPrivate })
	return &endpoint{client, u, header, maxBody, secret.NewRedactor(private)}, nil
}

// get returns the start of the body at u as text. The query is added to the configured one.
func (e *endpoint) get(ctx context.Context, u url.URL, query url.Values) (string, error) {
	u.RawQuery = strings.Trim(e.url.RawQuery+"&"+query.Encode(), "&")
	req := &http.Request{Method: http.MethodGet, URL: &u, Host: e.header.Get("Host"), Header: e.header.Clone()}
	resp, err := e.client.Do(req.WithContext(ctx))
	if err != nil {
		return "", plainly(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, e.maxBody))
	if err != nil {
		return "", plainly(err)
	}
	text := asText(body, resp.Header.Get("Content-Type"))
	status := resp.StatusCode
	if status/100 == 2 {
		return text, nil
	}
	message := strings.TrimSpace(fmt.Sprintf("HTTP %d %s\n%s", status, http.StatusText(status), e.private.Redact(text)))
	passing := status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
	if wait := resp.Header.Get("Retry-After"); passing && (wait == "" || wait == "0") {
		return "", errors.New(message)
	}
	return "", lasting(message)
}

// checkRedirect drops every header once a request has left its origin. net/http drops only a few
// well-known ones, ignores the port, and adds a Referer that holds the query.
func checkRedirect(req *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return lasting("The server redirected too many times.")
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
