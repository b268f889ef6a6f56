package access

import (
	"errors"
	"regexp"
	"strings"
)

const howToName = `write a person's id, such as "user:U012AB3CD" ` +
	`(Slack: profile, Copy member ID; Discord: Developer Mode, Copy User ID)`

var (
	// A Slack id needs a digit to stand bare, or a name in capitals would pass for one.
	bareID = regexp.MustCompile(`^([UW][A-Z]*[0-9][A-Z0-9]*|[0-9]+)$`)
	userID = regexp.MustCompile(`^user:([UW][A-Z0-9]{2,}|[0-9]+)$`)
	group  = regexp.MustCompile(`^((?i:group|role):|<@&|<!subteam|S[0-9][A-Z0-9]+$)`)
)

// Parse reads an entry as an operator writes it: "everyone", "user:ID", or a bare Slack or Discord id.
// Its errors say what to write, and do not repeat the text.
func Parse(text string) (Entry, error) {
	switch text = strings.TrimSpace(text); {
	case strings.EqualFold(text, string(Everyone)):
		return Everyone, nil
	case userID.MatchString(text):
		return Entry(text), nil
	case bareID.MatchString(text):
		return user(text), nil
	case group.MatchString(text):
		return "", errors.New("groups and roles are not supported yet; for each member, " + howToName)
	case strings.EqualFold(text, "@everyone"), text == "*":
		return "", errors.New(`write "everyone" to mean any person`)
	case strings.HasPrefix(text, "@"), strings.HasPrefix(text, "<@"):
		return "", errors.New("an @handle is not an id; " + howToName)
	default:
		return "", errors.New("not a Slack or Discord id (names are refused, as anyone can take one); " + howToName)
	}
}

func user(id string) Entry { return Entry("user:" + id) }
