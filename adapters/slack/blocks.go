package slack

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"bobbin/internal/lenient"
)

// This file finds the text that a message holds outside its text field, and returns it in Slack's form.

type attachment struct {
	Pretext, Title, Text, Fallback string
	Fields                         []struct{ Title, Value string }
	Blocks                         json.RawMessage
	Files                          []file
	FromURL                        string `json:"from_url"`
	Shared                         bool   `json:"is_share"`
}

// words returns what the author wrote. Beside a bot's blocks, the text field is only a summary.
func (m *message) words() string {
	if m.byBot() {
		return cmp.Or(blocksText(m.Blocks, ""), m.Text)
	}
	if m.Text == "" {
		return blocksText(m.Blocks, "")
	}
	if bytes.Contains(m.Blocks, []byte(`"table"`)) {
		return joinLines(m.Text, blocksText(m.Blocks, "table"))
	}
	return m.Text
}

// extras returns what came with the words: pasted tables, shared messages and a bot's cards.
// Previews of links are left out, since they are nobody's words.
func (m *message) extras() string {
	var lines []string
	for _, a := range m.Attachments {
		if a.FromURL != "" && !a.Shared {
			continue
		}
		card := []string{a.Pretext, a.Title, a.Text}
		for _, field := range a.Fields {
			card = append(card, field.Title+": "+field.Value)
		}
		lines = append(lines, cmp.Or(joinLines(append(card, blocksText(a.Blocks, ""))...), a.Fallback))
	}
	return joinLines(lines...)
}

// blocksText returns the text of the blocks of one type, or of all if only is empty. They are read
// untyped, because Slack keeps adding kinds and gives one field different shapes.
func blocksText(raw json.RawMessage, only string) string {
	var blocks []map[string]any
	if lenient.Decode(raw, &blocks) != nil {
		return ""
	}
	var lines []string
	for _, block := range blocks {
		if only == "" || block["type"] == only {
			lines = append(lines, nodeText(block))
		}
	}
	return joinLines(lines...)
}

func nodeText(value any) string {
	node, _ := value.(map[string]any)
	field := func(name string) string {
		text, _ := node[name].(string)
		return text
	}
	switch field("type") {
	case "", "actions":
		return ""
	case "mrkdwn", "plain_text":
		return field("text")
	case "text", "markdown", "raw_text", "raw_number":
		return escaper.Replace(field("text"))
	case "link":
		return "<" + escaper.Replace(field("url")+"|"+field("text")) + ">"
	case "user":
		return "<@" + field("user_id") + ">"
	case "usergroup":
		return "<!subteam^" + field("usergroup_id") + ">"
	case "channel":
		return "<#" + field("channel_id") + ">"
	case "emoji":
		return ":" + field("name") + ":"
	case "rich_text_section", "rich_text_quote":
		return strings.Join(childrenText(node["elements"]), "")
	case "rich_text_preformatted":
		return "```\n" + strings.Join(childrenText(node["elements"]), "") + "\n```"
	case "rich_text_list":
		return "- " + strings.Join(childrenText(node["elements"]), "\n- ")
	case "table":
		return tableText(node["rows"])
	}
	return joinLines(nodeText(node["text"]), joinLines(childrenText(node["fields"])...), joinLines(childrenText(node["elements"])...))
}

func childrenText(value any) (texts []string) {
	children, _ := value.([]any)
	for _, child := range children {
		texts = append(texts, nodeText(child))
	}
	return texts
}

func tableText(value any) string {
	rows, _ := value.([]any)
	var lines []string
	for _, row := range rows {
		lines = append(lines, "| "+strings.Join(childrenText(row), " | ")+" |")
	}
	return joinLines(lines...)
}
