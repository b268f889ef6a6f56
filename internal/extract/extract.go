// Package extract turns files and web pages into what a model can read: text, or a picture of a
// size that providers accept. All input is taken to be hostile.
package extract

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"golang.org/x/sync/semaphore"
)

// The reasons why something cannot be read. Any other error is the cause of the context's end, or
// a failure to start the PDF engine.
var (
	ErrUnsupported = errors.New("this kind of file cannot be read")
	ErrNoText      = errors.New("it holds no text")
	ErrEncoding    = errors.New("its text encoding is unknown or wrongly declared; save it as UTF-8")
	ErrDamaged     = errors.New("it is damaged or protected by a password")
	ErrTooLarge    = errors.New("it is too large or too complex to read")
)

const (
	maxInput = 64 << 20
	maxText  = 2 << 20
	cutNote  = "\n\n[The rest was not read: it is too long.]"

	parallelPages = 2
)

// Source is a file or a fetched page.
type Source struct {
	Name string // the title, unless the content has its own
	Type string // the media type as claimed, perhaps with a charset
	// URL is set for a page, whose HTML is read as a browser shows it. Without it HTML is source code.
	URL  *url.URL
	Data []byte
}

// Document is a source's text: valid UTF-8, not blank, and ended by a note if it was cut at 2 MiB.
type Document struct{ Title, Text string }

// Extractor reads sources. It is safe for concurrent use, and bounds how much it does at once.
type Extractor struct {
	pages  *semaphore.Weighted
	pixels *semaphore.Weighted
	pdf    *pdfEngine
}

// New returns an extractor, which holds no memory until it is used. It keeps the PDF engine's machine
// code in a folder, which nobody else may be able to write. With "" it compiles that at each loading.
func New(folder string, log *slog.Logger) *Extractor {
	return &Extractor{pages: semaphore.NewWeighted(parallelPages), pixels: semaphore.NewWeighted(maxPixels), pdf: newPDFEngine(folder, log)}
}

// Close waits for work that is under way, and lets go of the PDF engine.
func (e *Extractor) Close() error {
	defer hold(e.pages, parallelPages)()
	defer hold(e.pixels, maxPixels)()
	return e.pdf.unload()
}

// Text reads a PDF, a page, or any kind of plain text, which it tells apart from binary data by content.
func (e *Extractor) Text(ctx context.Context, src Source) (Document, error) {
	doc, err := e.read(ctx, src)
	if err != nil {
		return Document{}, err
	}
	if strings.TrimSpace(doc.Text) == "" {
		return Document{}, ErrNoText
	}
	if len(doc.Text) > maxText {
		doc.Text = head(doc.Text, maxText) + cutNote
	}
	const maxTitle = 300
	if doc.Title = strings.Join(strings.Fields(head(doc.Title, maxTitle)), " "); doc.Title == "" {
		doc.Title = src.Name
	}
	return doc, nil
}

func (e *Extractor) read(ctx context.Context, src Source) (Document, error) {
	switch {
	case len(src.Data) > maxInput:
		return Document{}, ErrTooLarge
	case bytes.HasPrefix(bytes.TrimLeft(src.Data, "\ufeff \t\r\n"), []byte("%PDF-")):
		return e.pdf.read(ctx, src.Data)
	}
	text, err := decode(src)
	if err != nil || src.URL == nil || !src.isHTML() {
		return Document{Text: text}, err
	}
	return bounded(ctx, e.pages, 1, func() (Document, error) { return readPage(ctx, text, src.URL) })
}

func (s Source) isHTML() bool {
	kind, _, _ := mime.ParseMediaType(s.Type)
	if kind == "" || kind == "application/octet-stream" {
		kind, _, _ = strings.Cut(http.DetectContentType(s.Data), ";")
	}
	return kind == "text/html" || kind == "application/xhtml+xml"
}

// head returns the whole characters in a text's first n bytes.
func head(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}

func damaged(reason any) error { return fmt.Errorf("%w: %v", ErrDamaged, reason) }
