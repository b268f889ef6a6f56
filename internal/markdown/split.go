package markdown

import "strings"

// Split renders source in the dialect and cuts it into messages, none of them blank.
func Split(source string, d Dialect) []string {
	if d.Tags {
		source = strings.ReplaceAll(source, "<", "&lt;")
	}
	return SplitPlain(source, d.Limit)
}
