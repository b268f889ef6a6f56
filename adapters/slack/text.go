package slack

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Until readable has been over it, text is in Slack's form: "<", ">" and "&" are escaped, and
// whatever stands between "<" and ">" is an entity, such as a mention or a link.
var (
	entity    = regexp.MustCompile(`<[^<>]+>`)
	escaper   = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	unescaper = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")
)

func splitEntity(entity string) (target, label string) {
	target, label, _ = strings.Cut(entity[1:len(entity)-1], "|")
	return target, label
}

// mentions tells whether text mentions the user, and whether it mentions anyone else.
func mentions(text, user string) (self, others bool) {
	for _, found := range entity.FindAllString(text, -1) {
		switch target, _ := splitEntity(found); {
		case target == "@"+user:
			self = true
		case strings.HasPrefix(target, "@"), strings.HasPrefix(target, "!") && !strings.HasPrefix(target, "!date"):
			others = true
		}
	}
	return self, others
}

// trimMention drops a mention of the user from either end of text.
func trimMention(text, user string) string {
	mention := "<@" + user + ">"
	text = strings.TrimSpace(text)
	if rest, ok := strings.CutPrefix(text, mention); ok {
		// Punctuation after a name goes with it, but a colon may also open an emoji.
		text = strings.TrimLeft(strings.TrimPrefix(rest, ": "), ",，：")
	}
	return strings.TrimSpace(strings.TrimSuffix(text, mention))
}

// readable turns text into what its author typed. A person is left as "@" and an id, for Resolve.
func readable(text string) string {
	return unescaper.Replace(entity.ReplaceAllStringFunc(text, func(found string) string {
		switch target, label := splitEntity(found); {
		case strings.HasPrefix(target, "@"), strings.HasPrefix(target, "#"):
			return target[:1] + cmp.Or(label, target[1:])
		case strings.HasPrefix(target, "!date"):
			return label
		case strings.HasPrefix(target, "!"):
			return "@" + cmp.Or(strings.TrimPrefix(label, "@"), strings.TrimPrefix(target[1:], "subteam^"))
		case label == "":
			return strings.TrimPrefix(target, "mailto:")
		case slices.Contains([]string{label, "http://" + label, "https://" + label, "mailto:" + label, "tel:" + label}, target):
			return label // Slack made the link from what was typed
		default:
			return label + " (" + target + ")"
		}
	}))
}

func joinLines(lines ...string) string {
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}
