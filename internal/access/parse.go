package access

import (
	"errors"
	"regexp"
	"strings"
	"unicode"
)

const (
	howToName = `write a person's id, such as "user:U012AB3CD" ` +
		`(Slack: profile, Copy member ID; Discord: Developer Mode, Copy User ID)`
	howToGroup = `write a Slack user group or a Discord role as "group:" or "role:" and its name or id, such as "group:on-call"`
)

var (
	// A Slack id needs a digit to stand bare, or a name in capitals would pass for one.
	bareID       = regexp.MustCompile(`^([UW][A-Z]*[0-9][A-Z0-9]*|[0-9]+)$`)
	userID       = regexp.MustCompile(`^user:([UW][A-Z0-9]{2,}|[0-9]+|api|schedule)$`)
	groupID      = regexp.MustCompile(`^S[A-Z]*[0-9][A-Z0-9]*$`)
	groupPrefix  = regexp.MustCompile(`^(?i:group|role):\s*@?`)
	groupMention = regexp.MustCompile(`^(<@&|<!subteam)`)
)

// Parse reads an entry as an operator writes it: "everyone", "asker", "user:ID", a bare Slack or Discord
// id, "user:api" for whoever holds the API's token, or "group:" or "role:" and a name or id.
// Its errors say what to write, and do not repeat the text.
func Parse(text string) (Entry, error) {
	switch text = strings.TrimSpace(text); {
	case strings.EqualFold(text, string(Everyone)), strings.EqualFold(text, string(Asker)):
		return Entry(strings.ToLower(text)), nil
	case userID.MatchString(text):
		return Entry(text), nil
	case bareID.MatchString(text):
		return user(text), nil
	case groupPrefix.MatchString(text):
		return parseGroup(groupPrefix.ReplaceAllString(text, ""))
	case groupMention.MatchString(text), groupID.MatchString(text):
		return "", errors.New(howToGroup)
	case strings.EqualFold(text, "@everyone"), text == "*":
		return "", errors.New(`write "everyone" to mean any person`)
	case strings.HasPrefix(text, "@"), strings.HasPrefix(text, "<@"):
		return "", errors.New("an @handle is not an id; " + howToName + ", or " + howToGroup)
	default:
		return "", errors.New("not a Slack or Discord id (names are refused, as anyone can take one); " + howToName + ", or " + howToGroup)
	}
}

func parseGroup(name string) (Entry, error) {
	switch {
	case name == "", groupMention.MatchString(name), strings.ContainsFunc(name, unicode.IsControl):
		return "", errors.New(howToGroup)
	case strings.EqualFold(name, string(Everyone)):
		return "", errors.New(`write "everyone" alone to mean any person`)
	case !groupID.MatchString(name):
		name = strings.ToLower(name)
	}
	return Entry("group:" + name), nil
}

func user(id string) Entry { return Entry("user:" + id) }
