package discord

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"bobbin/internal/cache"
	"bobbin/internal/chat"
)

const (
	// pastedName is the file that Discord makes of a message too long to send.
	pastedName = "message.txt"
	// Links are signed and expire, so they are never stored, and remembered only briefly.
	linkTTL  = 10 * time.Minute
	maxLinks = 2000
)

var (
	errNoFile      = errors.New("the file is no longer attached to its message")
	errForeignLink = errors.New("the file's link does not lead to Discord")
	errNotTheFile  = errors.New("a web page came in the file's place: check the proxy")
)

// fileKey names one file of one message.
type fileKey struct {
	message chat.MessageID
	id      string
}

// cdn fetches attachments. It has no token to send.
type cdn struct {
	client *http.Client
	apiURL string
	links  *cache.Cache[fileKey, string]
}

func newCDN(apiURL string, transport http.RoundTripper) *cdn {
	return &cdn{
		client: &http.Client{Transport: transport, CheckRedirect: noRedirects},
		apiURL: apiURL, links: cache.New[fileKey, string](maxLinks, linkTTL),
	}
}

// describe returns a message's files, and remembers their links.
func (c *cdn) describe(m *message) (files []chat.Attachment) {
	for _, f := range m.files() {
		c.links.Put(fileKey{m.ID, f.ID}, f.URL)
		files = append(files, chat.Attachment{ID: f.ID, Name: f.Filename, Type: f.ContentType, Size: f.Size, Pasted: f.Filename == pastedName})
	}
	return files
}

// Download implements chat.Platform. It fails with Missing if the file or its message is gone.
func (a *Adapter) Download(ctx context.Context, t chat.Thread, id chat.MessageID, file chat.Attachment, limit int64) ([]byte, error) {
	if file.Size > limit {
		return nil, recast(chat.ErrTooLarge, chat.Refused)
	}
	if link, known := a.cdn.links.Get(fileKey{id, file.ID}); known {
		if data, err := a.cdn.get(ctx, link, file, limit); !failed(err, chat.Missing) {
			return data, err
		}
	}
	_, m, err := a.fetch(ctx, t, id) // which signs its links anew
	if err != nil {
		return nil, err
	}
	files := m.files()
	i := slices.IndexFunc(files, func(f attachment) bool { return f.ID == file.ID })
	if i < 0 {
		return nil, recast(errNoFile, chat.Missing)
	}
	return a.cdn.get(ctx, files[i].URL, file, limit)
}

// trusts tells whether a link leads to Discord's own hosts, or to the one that stands in for them.
func (c *cdn) trusts(link *url.URL) bool {
	origin := link.Scheme + "://" + link.Host + "/"
	return origin == "https://cdn.discordapp.com/" || origin == "https://media.discordapp.net/" || strings.HasPrefix(c.apiURL+"/", origin)
}

func (c *cdn) get(ctx context.Context, link string, file chat.Attachment, limit int64) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, link, nil)
	if err != nil || !c.trusts(req.URL) {
		return nil, recast(errForeignLink, chat.Refused)
	}
	res, err := c.client.Do(req)
	if err != nil {
		return nil, later(classify(err), 0)
	}
	defer res.Body.Close()
	if err := checkDownload(res, limit); err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(res.Body, limit+1))
	switch size := int64(len(data)); {
	case err != nil:
		return nil, later(err, 0)
	case size > limit:
		return nil, recast(chat.ErrTooLarge, chat.Refused)
	case isHTML(res.Header.Get("Content-Type")) && !isHTML(file.Type) && size != file.Size:
		return nil, recast(errNotTheFile, chat.Refused)
	}
	return data, nil
}

// checkDownload judges a response before its body is read.
func checkDownload(res *http.Response, limit int64) error {
	if res.StatusCode == http.StatusOK {
		if res.ContentLength > limit {
			return recast(chat.ErrTooLarge, chat.Refused)
		}
		return nil
	}
	err := fmt.Errorf("download a file: %w", &refusal{status: res.StatusCode})
	if res.StatusCode == http.StatusTooManyRequests || res.StatusCode >= http.StatusInternalServerError {
		return later(err, seconds(res.Header.Get("Retry-After")))
	}
	return recast(err, chat.Missing)
}

func isHTML(mediaType string) bool { return strings.HasPrefix(mediaType, "text/html") }
