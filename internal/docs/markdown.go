package docs

import (
	"html"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

var (
	frontMatter = regexp.MustCompile(`(?s)\A\s*(?:---[ \t]*\n((?:#[^\n]*\n)*[\w"-]+ *:.*?\n)(?:---|\.\.\.)|\+\+\+[ \t]*\n(.*?\n)\+\+\+)[ \t]*(?:\n|\z)`)
	frontTitle  = regexp.MustCompile(`(?mi)^title *[:=] *["']?([^>|\s].*?)["']? *$`)
	ownAnchor   = regexp.MustCompile(`\s*\{:? *#([^\s}]+)[^}]*\}$`)
	// decoration is the markup in a heading, whose words are in its groups.
	decoration = regexp.MustCompile("`+([^`]*)`+|" + `!?\[([^\]]*)\]\([^)]*\)|</?[a-zA-Z][^>]*>|\\([[:punct:]])|\*+|~~|\b_+([^_]+)_+\b|¶`)
)

func markdownOutline(text string) outline {
	var o outline
	if m := frontMatter.FindStringSubmatch(text); m != nil {
		if title := frontTitle.FindStringSubmatch(m[1] + m[2]); title != nil {
			o.title = title[1]
		}
		text = text[len(m[0]):]
	}
	o.parts = cutAtHeadings(text)
	seen := map[string]int{}
	for i, p := range o.parts {
		if p.level == 0 || p.anchor != "" {
			continue
		}
		name := slug(p.heading)
		if o.parts[i].anchor = name; seen[name] > 0 {
			o.parts[i].anchor += "-" + strconv.Itoa(seen[name])
		}
		seen[name]++
	}
	return o
}

// cutAtHeadings gives a part an anchor only if its heading states one.
func cutAtHeadings(text string) []part {
	parts, from := []part{{}}, 0
	for _, h := range headings(text) {
		parts[len(parts)-1].text, from = text[from:h.start], h.end
		p := part{level: h.level}
		if m := ownAnchor.FindStringSubmatch(h.text); m != nil {
			p.anchor, h.text = m[1], strings.TrimSuffix(h.text, m[0])
		}
		p.heading = strings.TrimSpace(html.UnescapeString(decoration.ReplaceAllString(h.text, "$1$2$3$4")))
		parts = append(parts, p)
	}
	parts[len(parts)-1].text = text[from:]
	return parts
}

// slug is the anchor that GitHub gives a heading.
func slug(heading string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return '-'
		case r == '-', r == '_', unicode.In(r, unicode.Letter, unicode.Number, unicode.Mc):
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}
