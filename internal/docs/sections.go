package docs

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"bobbin/internal/extract"
)

const (
	maxPassage = 1600 // bytes
	// A section shorter than this only introduces its first subsection, and is joined to it.
	tinySection = 120
	maxHeading  = 150 // bytes
)

// section is a part of a page that can be linked to.
type section struct{ title, anchor, text string }

// outline is a page cut at its headings.
type outline struct {
	title string // if the page states one apart from its headings
	parts []part
}

// part is a heading and the text up to the next. What comes before the first has level 0.
type part struct {
	level                 int
	heading, anchor, text string
}

func outlineOf(k kind, doc extract.Document, data []byte) outline {
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(doc.Text)
	switch k {
	case markdownFile:
		return markdownOutline(text)
	case htmlFile:
		return htmlOutline(doc.Title, text, data)
	case pdfFile:
		return pdfOutline(doc.Title, text)
	default:
		return outline{parts: []part{{text: text}}}
	}
}

var pageMark = regexp.MustCompile(`(?m)^\[Page (\d+)\]\n(\[This page .*\]$)?`)

func pdfOutline(title, text string) outline {
	o := outline{title: title}
	texts := pageMark.Split(text, -1)
	for i, mark := range pageMark.FindAllStringSubmatch(text, -1) {
		if strings.TrimSpace(texts[i+1]) != "" {
			o.parts = append(o.parts, part{level: 2, heading: "page " + mark[1], anchor: "page=" + mark[1], text: texts[i+1]})
		}
	}
	return o
}

// sections titles each part by the page and the headings above it. A page with no title goes by its name.
func (o outline) sections(name string) []section {
	if i := slices.IndexFunc(o.parts, func(p part) bool { return p.level > 0 }); i >= 0 && o.parts[i].level == 1 {
		name = cmp.Or(o.parts[i].heading, name)
	}
	var all []section
	var trail [7]string // by level
	var lead string
	trail[0] = cmp.Or(o.title, name)
	for i, p := range o.parts {
		if p.level > 0 {
			trail[p.level] = p.heading
			clear(trail[p.level+1:])
		}
		text := strings.TrimSpace(lead + "\n\n" + strings.TrimSpace(p.text))
		if lead = ""; len(text) < tinySection && i+1 < len(o.parts) && o.parts[i+1].level > p.level {
			lead = text
		} else if text = cmp.Or(text, p.heading); text != "" {
			all = append(all, section{titleOf(trail[:]), p.anchor, text})
		}
	}
	return all
}

func titleOf(trail []string) string {
	var names []string
	for _, name := range trail {
		name = strings.Join(strings.Fields(name), " ")
		if len(name) > maxHeading {
			name = name[:breakPoint(name, maxHeading)] + "…"
		}
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, " › ")
}

// split cuts a text into passages of like size, none over maxPassage.
func split(text string) []string {
	var passages []string
	for text = strings.TrimSpace(text); len(text) > maxPassage; {
		end := breakPoint(text, min(maxPassage, len(text)*2/3)) // so that the last is no stub
		passages = append(passages, strings.TrimSpace(text[:end]))
		text = strings.TrimSpace(text[end:])
	}
	return append(passages, text)
}

// breakPoint returns the most natural place to cut a text in the second half of its first n bytes.
func breakPoint(text string, n int) int {
	for _, gap := range []string{"\n\n", ".\n", ". ", "。", "\n", "，", " "} {
		if i := strings.LastIndex(text[n/2:n], gap); i >= 0 {
			return n/2 + i + len(gap)
		}
	}
	for back := 1; back < utf8.UTFMax && !utf8.RuneStart(text[n]); back++ {
		n--
	}
	return n
}
