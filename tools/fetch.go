package tools

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"bobbin/internal/cache"
	"bobbin/internal/config"
	"bobbin/internal/extract"
	"bobbin/internal/links"
)

// A document's text is at most 2 MiB, so the cache holds at most 32.
const (
	keptDocuments = 16
	keptFor       = 5 * time.Minute
)

type fetchArguments struct {
	URL  string `json:"url"`
	Page int    `json:"page,omitempty" jsonschema:"from 1"`
}

// fetcher reads the links that the model may follow.
type fetcher struct {
	cfg       config.Tools
	web       *web
	extractor *extract.Extractor
	documents *cache.Cache[string, string]
}

func newFetch(cfg config.Tools, web *web, extractor *extract.Extractor) Tool {
	f := fetcher{cfg, web, extractor, cache.New[string, string](keptDocuments, keptFor)}
	description := "Read a public web page or PDF. Takes only an unchanged link that a person or a tool gave"
	if len(cfg.Fetch.Domains) > 0 {
		description += ", or any link on " + strings.Join(cfg.Fetch.Domains, ", ")
	}
	return Define("fetch_url", description+".", f.run)
}

func (f fetcher) run(ctx context.Context, call Call, args fetchArguments) (Result, error) {
	u, err := links.Parse(args.URL)
	if err != nil {
		return failure("The link was not fetched: %v.", err), nil
	}
	texts, err := call.Conversation.Texts(ctx)
	if err != nil {
		return Result{}, errors.New("the conversation could not be read")
	}
	// A link that the model made up must not leave the domains even by a redirect, which
	// could hand what it carries to anyone.
	vouched := links.Vouched(args.URL, texts)
	permitted := func(u *url.URL) bool { return vouched || links.Within(u, f.cfg.Fetch.Domains) }
	if !permitted(u) {
		return failure("The link was not fetched: only one that a person or a tool wrote before you did can be, " +
			"whole and unchanged. Use such a link, or say that you cannot open this one."), nil
	}
	text, err := f.documents.Load(ctx, u.String(), func() (string, error) { return f.read(ctx, u, permitted) })
	if err != nil {
		return conclude("", err)
	}
	if _, pages := Page(text, 1, f.cfg); pages == 1 {
		f.documents.Forget(u.String()) // with nothing to page through, whoever asks again wants news
	}
	return paged(text, args.Page, f.cfg), nil
}

func (f fetcher) read(ctx context.Context, u *url.URL, permitted func(*url.URL) bool) (string, error) {
	release, err := f.web.reserve(ctx)
	if err != nil {
		return "", err
	}
	defer release()
	source, err := f.web.download(ctx, u, permitted)
	if err != nil {
		return "", err
	}
	document, err := f.extractor.Text(ctx, source)
	reasons := []error{extract.ErrUnsupported, extract.ErrNoText, extract.ErrEncoding, extract.ErrDamaged, extract.ErrTooLarge}
	if i := slices.IndexFunc(reasons, func(reason error) bool { return errors.Is(err, reason) }); i >= 0 {
		return "", lasting(fmt.Sprintf("The link was fetched, but %v.", reasons[i]))
	}
	if err != nil || document.Title == "" {
		return document.Text, err
	}
	return "Title: " + document.Title + "\n\n" + document.Text, nil
}
