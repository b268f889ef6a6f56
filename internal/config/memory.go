package config

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxFacts bounds a place's record, which is read for each question there.
const maxFacts = 2000

var extension = regexp.MustCompile(`^(|none|/|\.[A-Za-z0-9]+)$`)

func (l *loader) memory(k key, m *Memory, first Model) {
	l.ownModels(k.at("model"), &m.Model, first)
	l.between(k.at("facts_per_place"), m.FactsPerPlace, 0, maxFacts)
}

func (l *loader) embeddings(k key, e *Embeddings, first Model) {
	if e.Name = strings.TrimSpace(e.Name); e.Name == "" {
		if e.BaseURL != "" || e.APIKey != "" {
			l.fail(k.at("name"), `missing; name the embeddings model, such as "text-embedding-3-small", or remove this table`)
		}
		return
	}
	e.BaseURL = cmp.Or(e.BaseURL, first.BaseURL)
	if l.baseURL(k.at("base_url"), &e.BaseURL); e.BaseURL == first.BaseURL {
		inherit(l, k.at("api_key"), &e.APIKey, first.APIKey)
	}
	l.endpoint(k, &e.BaseURL, &e.APIKey)
	l.amount(k.at("input_price"), e.InputPrice)
	l.priced(k.at("input_price"))
}

func (l *loader) docs(k key, d *Docs) {
	switch {
	case !isDocsName(k.name()):
		l.fail(k, "a name for documents has at most %d letters, digits, _ and -; rename it", maxName)
	case d.Path == "":
		l.fail(k.at("path"), "missing; add the folder that holds the documents")
	case !extension.MatchString(d.Extension):
		l.fail(k.at("extension"), `must be an extension with its dot, such as ".html", or "/" or "none"`)
	case d.Extension != "" && d.URL == "":
		l.fail(k.at("extension"), "it shapes links, which need an address; add url, or remove this key")
	}
	l.file(k.at("path"), &d.Path)
	l.allow(k.at("allow"), d.Allow)
	if d.URL == "" {
		return
	}
	l.shownURL(k.at("url"), &d.URL, "answers")
	d.URL += "/"
}

func isDocsName(name string) bool {
	stray := func(r rune) bool { return r != '_' && r != '-' && !unicode.In(r, unicode.Letter, unicode.Number) }
	return name != "" && utf8.RuneCountInString(name) <= maxName && !strings.ContainsFunc(name, stray)
}
