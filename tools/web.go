package tools

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"syscall"

	"code.dny.dev/ssrf"

	"bobbin/internal/extract"
)

const (
	maxDownloads   = 16 // at once, which bounds the memory that they hold
	maxHeaderBytes = 256 << 10
)

// Guard is asked before each connection, with the address that a name was resolved to. A check of
// the name alone would be passed by a name that resolves differently the second time.
type Guard func(network, address string, _ syscall.RawConn) error

// PublicOnly keeps to the web's own ports too, since this machine's other services may listen on
// a public address behind a firewall.
func PublicOnly() Guard {
	azureHost := netip.MustParsePrefix("168.63.129.16/32") // in a public range, but local to each machine
	guardian := ssrf.New(ssrf.WithDeniedV4Prefixes(azureHost))
	return func(network, address string, conn syscall.RawConn) error {
		if guardian.Safe(network, address, conn) != nil {
			return lasting("The link was not fetched: it does not lead to a public address on port 80 or 443.")
		}
		return nil
	}
}

// web downloads from addresses that strangers choose.
type web struct {
	transport *http.Transport
	maxMB     int
	slots     chan struct{}
}

func newWeb(guard Guard, maxMB int) *web {
	// The transport shares no connection with trusted callers, and has no proxy, which would be
	// the only address that the guard saw.
	transport := &http.Transport{
		DialContext: (&net.Dialer{Control: guard}).DialContext, ForceAttemptHTTP2: true,
		DisableKeepAlives: true, MaxResponseHeaderBytes: maxHeaderBytes,
	}
	return &web{transport, maxMB, make(chan struct{}, maxDownloads)}
}

// reserve waits for room to hold one download.
func (w *web) reserve(ctx context.Context) (release func(), err error) {
	select {
	case w.slots <- struct{}{}:
		return func() { <-w.slots }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// download returns what is at u, following the redirects that are permitted. No error repeats an address.
func (w *web) download(ctx context.Context, u *url.URL, permitted func(*url.URL) bool) (extract.Source, error) {
	client := http.Client{Transport: w.transport, CheckRedirect: func(req *http.Request, via []*http.Request) error {
		req.Header.Del("Referer")
		switch to := req.URL; {
		case len(via) > maxRedirects:
			return errRedirects
		case to.Scheme != "http" && to.Scheme != "https", to.User != nil, !permitted(to):
			return lasting("The link redirects to an address that may not be fetched.")
		}
		return nil
	}}
	header := http.Header{"User-Agent": {"Mozilla/5.0 (compatible; bobbin)"}, "Accept": {"text/html, */*;q=0.8"}}
	resp, err := client.Do((&http.Request{Method: http.MethodGet, URL: u, Header: header}).WithContext(ctx))
	if err != nil {
		return extract.Source{}, plainly(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return extract.Source{}, refused(resp, "")
	}
	data, err := w.body(resp)
	return extract.Source{Type: resp.Header.Get("Content-Type"), URL: resp.Request.URL, Data: data}, err
}

// body counts bytes as they come out of the transport, which has decompressed them.
func (w *web) body(resp *http.Response) ([]byte, error) {
	limit := int64(w.maxMB) << 20
	if resp.ContentLength <= limit {
		data, err := io.ReadAll(io.LimitReader(resp.Body, limit+1))
		if err != nil {
			return nil, plainly(err)
		}
		if int64(len(data)) <= limit {
			return data, nil
		}
	}
	return nil, lasting(fmt.Sprintf("The link was not read: it is larger than the limit of %d MiB.", w.maxMB))
}
