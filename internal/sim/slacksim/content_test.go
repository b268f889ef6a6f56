package slacksim

import (
	"net/url"
	"strings"
	"testing"
)

// Other packages' tests prove nothing unless the simulation notices what Slack would.
func TestContentIsJudgedAsSlackWould(t *testing.T) {
	blocks := func(b Object) url.Values { return url.Values{"blocks": {string(encode([]Object{b}))}} }
	markdown := func(text string) url.Values { return blocks(Object{"type": "markdown", "text": text}) }
	section := func(text string) url.Values {
		return blocks(Object{"type": "section", "text": Object{"type": "mrkdwn", "text": text}})
	}
	for name, tc := range map[string]struct {
		args         url.Values
		pings, links bool
		flaw         string
	}{
		"tag in text":       {args: url.Values{"text": {"<!here> https://a.example"}}, pings: true, links: true},
		"tag in prose":      {args: markdown("hi <@U1>"), pings: true},
		"tag in code":       {args: markdown("`<!here>` @here\n```\n<@U1> https://a.example\n```")},
		"word in a section": {args: section("`@here`"), pings: true},
		"blank":             {args: url.Values{"text": {" "}}, flaw: "no_text"},
		"long section":      {args: section(strings.Repeat("字", 3001)), flaw: "invalid_blocks"},
		"long markdown":     {args: markdown(strings.Repeat("a", 12001)), flaw: "msg_too_long"},
		"50 blocks":         {args: markdown(strings.Repeat("# a\n\nb\n\nc\n\n", 25))},
		"52 blocks":         {args: markdown(strings.Repeat("# a\n\nb\n\n", 26)), flaw: "invalid_blocks"},
		"costly headings":   {args: markdown(strings.Repeat("# a\n", 30) + strings.Repeat("b", 11000)), flaw: "msg_blocks_too_long"},
	} {
		if c := readContent(tc.args); c.pings != tc.pings || c.links != tc.links || c.flaw != tc.flaw {
			t.Errorf("%s: pings %v, links %v, flaw %q", name, c.pings, c.links, c.flaw)
		}
	}
}
