package slacksim

import (
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"bobbin/internal/sim"
)

// Slack's limits on one message, in code points where they are lengths.
const (
	maxBlocks      = 50
	maxMarkdown    = 12000
	maxRendered    = 13200
	headingCost    = 100 // what a heading adds to the rendered length
	maxSection     = 3000
	maxButtonValue = 2000
	maxPlainText   = 4000 // past this, a message without blocks is cut into several
)

var (
	code        = regexp.MustCompile("(?ms)^[ >]*````.*?^[ >]*````+|```.*?```|``.*?``|`[^`\n]*`")
	tag         = regexp.MustCompile(`<(!(channel|here|everyone|subteam\^)|@[UW])`)
	bareMention = regexp.MustCompile(`\B@(channel|here|everyone)\b`)
	link        = regexp.MustCompile(`://|\bwww\.\w`)
	heading     = regexp.MustCompile(`^#{1,6} `)
	rule        = regexp.MustCompile(`^(---+|\*\*\*+|___+)$`)
)

// block is a block or any element within one.
type block struct {
	Type     string
	Text     json.RawMessage // a string, or a text object
	Verbatim bool
	ActionID string `json:"action_id"`
	Value    string
	Style    json.RawMessage
	UserID   string `json:"user_id"`
	GroupID  string `json:"usergroup_id"`
	Elements []block
}

// content is what a write would show and set off.
type content struct {
	text         string
	buttons      []sim.Button
	pings, links bool
	flaw         string // the error that Slack answers it with
	fields       Object // its part of the message's JSON

	blocks, markdown, headings int
}

func readContent(args url.Values) content {
	text := cmp.Or(args.Get("text"), args.Get("initial_comment"))
	c := content{fields: Object{"text": text, "blocks": nil}}
	c.scanMrkdwn(text, false)
	var blocks []block
	if raw := args.Get("blocks"); raw != "" {
		if json.Unmarshal([]byte(raw), &blocks) != nil {
			return content{flaw: "invalid_blocks"}
		}
		c.fields["blocks"] = json.RawMessage(raw)
	}
	if raw := json.RawMessage(args.Get("metadata")); json.Valid(raw) {
		c.fields["metadata"] = raw
	}
	c.blocks = len(blocks)
	for _, b := range blocks {
		if c.text != "" && b.Type != "actions" {
			c.text += "\n"
		}
		c.read(b)
	}
	if len(blocks) == 0 {
		c.text = unescaper.Replace(text)
	}
	switch length := utf8.RuneCountInString(c.text); {
	case strings.TrimSpace(c.text) == "":
		c.flaw = "no_text"
	case c.blocks > maxBlocks:
		c.flaw = "invalid_blocks"
	case c.markdown > maxMarkdown, len(blocks) == 0 && length > maxPlainText:
		c.flaw = "msg_too_long"
	case length+c.headings*headingCost > maxRendered:
		c.flaw = "msg_blocks_too_long"
	}
	return c
}

func (c *content) read(b block) {
	var text string
	var inner block
	if json.Unmarshal(b.Text, &text) != nil && json.Unmarshal(b.Text, &inner) == nil {
		_ = json.Unmarshal(inner.Text, &text)
	}
	switch b.Type {
	case "markdown":
		c.readMarkdown(text)
	case "text":
		c.require(text != "")
		c.text, c.links = c.text+text, c.links || link.MatchString(text)
	case "section", "header":
		c.read(inner)
	case "mrkdwn", "plain_text":
		c.require(text != "" && utf8.RuneCountInString(text) <= maxSection)
		if c.text += unescaper.Replace(text); b.Type == "mrkdwn" {
			c.scanMrkdwn(text, b.Verbatim)
		}
	case "button":
		taken := slices.ContainsFunc(c.buttons, func(other sim.Button) bool { return other.ID == b.ActionID })
		c.require(text != "" && !taken && utf8.RuneCountInString(b.Value) <= maxButtonValue)
		c.require(slices.Contains([]string{"", `"primary"`, `"danger"`}, string(b.Style)))
		c.buttons = append(c.buttons, sim.Button{Label: text, ID: b.ActionID, Value: b.Value})
	case "user", "usergroup", "broadcast":
		c.text, c.pings = c.text+"@"+cmp.Or(b.UserID, b.GroupID, "channel"), true
	default:
		c.require(len(b.Elements) > 0)
	}
	for _, element := range b.Elements {
		c.read(element)
	}
}

// readMarkdown follows Slack in making a block of each heading, rule and table, and of each run of
// text between them. Tags are live outside code.
func (c *content) readMarkdown(text string) {
	prose := code.ReplaceAllString(text, "code")
	c.markdown += utf8.RuneCountInString(text)
	c.pings, c.links = c.pings || tag.MatchString(prose), c.links || link.MatchString(prose)
	c.blocks--
	run := ""
	for line := range strings.SplitSeq(prose, "\n") {
		kind := "text"
		switch {
		case line == "":
			continue
		case heading.MatchString(line):
			c.headings++
			kind = ""
		case rule.MatchString(line):
			kind = ""
		case strings.HasPrefix(line, "|"):
			kind = "table"
		}
		if kind == "" || kind != run {
			c.blocks++
		}
		run = kind
	}
	end := 0
	for _, span := range code.FindAllStringIndex(text, -1) {
		c.text += unescaper.Replace(text[end:span[0]]) + text[span[0]:span[1]]
		end = span[1]
	}
	c.text += unescaper.Replace(text[end:])
}

func (c *content) scanMrkdwn(text string, verbatim bool) {
	c.pings = c.pings || tag.MatchString(text) || !verbatim && bareMention.MatchString(text)
	c.links = c.links || link.MatchString(text)
}

func (c *content) require(valid bool) {
	if !valid {
		c.flaw = "invalid_blocks"
	}
}

// mismatched tells whether an update would replace purely rich text with blocks that have none.
func mismatched(before, after any) bool {
	rich, all := countRich(before)
	nowRich, nowAll := countRich(after)
	return all > 0 && rich == all && nowAll > 0 && nowRich == 0
}

func countRich(raw any) (rich, all int) {
	var blocks []block
	_ = json.Unmarshal(encode(raw), &blocks) // readContent has checked them
	for _, b := range blocks {
		if b.Type == "rich_text" || b.Type == "markdown" {
			rich++
		}
	}
	return rich, len(blocks)
}
