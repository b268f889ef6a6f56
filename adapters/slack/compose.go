package slack

import (
	"encoding/json"
	"net/url"
	"regexp"
	"strings"

	slackgo "github.com/slack-go/slack"

	"bobbin/internal/chat"
	"bobbin/internal/markdown"
)

const (
	summaryLimit = 200
	joiner       = "\u2060" // shows as nothing, and keeps Slack from seeing a mention or a link across it
)

var (
	unlinker = strings.NewReplacer("://", ":"+joiner+"//", "www.", "www"+joiner+".")
	// trigger is whatever could make a mention or a link of plain words in a text field.
	trigger = regexp.MustCompile(`@|:/|\.\pL`)
)

// content lays out a message. Literal text is rich text, in which Slack interprets nothing, and
// stays so through every edit: Slack will not change rich text into other blocks.
func content(t chat.Thread, m chat.Message, pings []ping) url.Values {
	summary := markdown.Head(m.Text, summaryLimit)
	var blocks []slackgo.Block
	if len(pings) > 0 {
		blocks = append(blocks, pingBlock(pings))
	}
	if m.Literal {
		blocks = append(blocks, slackgo.NewRichTextBlock("", slackgo.NewRichTextSection(slackgo.NewRichTextSectionTextElement(m.Text, nil))))
	} else {
		blocks = append(blocks, slackgo.NewMarkdownBlock("", m.Text))
		summary = unescaper.Replace(summary)
	}
	if len(m.Buttons) > 0 {
		buttons := make([]slackgo.BlockElement, len(m.Buttons))
		for i, b := range m.Buttons {
			buttons[i] = button(b)
		}
		blocks = append(blocks, slackgo.NewActionBlock("", buttons...))
	}
	// Beside blocks, the text field is what notifications and screen readers give.
	return url.Values{"channel": {t.Channel}, "blocks": {asJSON(blocks)}, "text": {pingText(pings) + inert(summary)}}
}

func asJSON[T any](v T) string {
	data, _ := json.Marshal(v) // blocks and labels hold nothing that JSON cannot
	return string(data)
}

func button(b chat.Button) *slackgo.ButtonBlockElement {
	element := slackgo.NewButtonBlockElement(b.Action, b.Value, slackgo.NewTextBlockObject(slackgo.PlainTextType, b.Label, false, false))
	switch b.Action {
	case "approve":
		element.Style = slackgo.StylePrimary
	case "deny":
		element.Style = slackgo.StyleDanger
	}
	return element
}

// inert returns text for a field that Slack parses, such that it pings nobody and links nowhere.
func inert(text string) string {
	return escaper.Replace(trigger.ReplaceAllStringFunc(text, func(found string) string { return found[:1] + joiner + found[1:] }))
}

// label is the metadata by which the bot knows its own messages again. Members can read it.
type label struct {
	Key    string           `json:"key"`
	Kind   chat.MessageKind `json:"kind"`
	Thread chat.MessageID   `json:"thread"` // a key is unique only there, and a post can land elsewhere
}

func labelFor(t chat.Thread, m chat.Message) label {
	return label{Key: m.Key, Kind: m.Kind, Thread: t.ID}
}

// metadata is the field of a message that holds its label.
type metadata struct {
	Type  string `json:"event_type"`
	Label label  `json:"event_payload"`
}
