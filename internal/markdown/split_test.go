package markdown

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

var (
	slack    = Dialect{Limit: 10000, Blocks: 40, Headings: 6, Rules: true, Tables: true, Tags: true}
	discord  = Dialect{Limit: 2000, Headings: 3}
	terminal = Dialect{Headings: 6, Rules: true, Raw: true}
)

func limited(d Dialect, limit int) Dialect {
	d.Limit = limit
	return d
}

// ticks lets raw strings hold backticks, written as ´.
func ticks(s string) string { return strings.ReplaceAll(s, "´", "`") }

func expect(t *testing.T, source string, d Dialect, want ...string) {
	t.Helper()
	for i := range want {
		want[i] = ticks(want[i])
	}
	if got := Split(ticks(source), d); !slices.Equal(got, want) {
		t.Errorf("Split(%q) with limit %d\n got %q\nwant %q", source, d.Limit, got, want)
	}
}

func TestMarkdownThatNeedsNoChangeGetsNone(t *testing.T) {
	for _, source := range []string{
		"Plain **bold**, *italic*, ***both***, ~~gone~~ and ´a*b_c <d> &amp;´.",
		"one\ntwo\n\nthree",
		"**a** **b** [c](https://x.example) [d](https://x.example)",
		"snake_case_name, a < b, a <= b, 2 * 3, AT&T, ~5, #1, -3, [1], $5 and $6",
		`C:\Users\me\file.txt and \alpha`,
		"# Title\ntext\n\n## 1. C#",
		"Steps:\n1. one\n   - a\n     - b\n2. two",
		"7. seven\n\n   more\n\n9. nine",
		"42.",
		"> quoted\n> \n> - item\n\nafter",
		"´´´go\nif a < b && c {\n\n\t*p = \"__x__\"  \n}\n´´´",
		"´´a´b´´ and ´´ ´ ´´",
		"[a **b**](https://x.example/a_(b)?c=1&copy=2) https://x.example/_a_/*b*?c&d=~e",
		"**https://x.example/a_b**, (https://x.example/c).",
		"👩‍👩‍👧 北京 **很热**。",
	} {
		for _, d := range []Dialect{slack, discord, terminal} {
			expect(t, source, d, source)
		}
	}
}

func TestRendering(t *testing.T) {
	const same = ""
	for _, c := range []struct{ name, source, slack, discord string }{
		{"arithmetic", "2*3*4 x**2 + y**2", `2\*3\*4 x\*\*2 + y\*\*2`, same},
		{"globs", "src/*.js lib/*.ts", `src/\*.js lib/\*.ts`, same},
		{"underscores", "__x__ _y_ __init__.py", `**x** *y* \_\_init\_\_.py`, same},
		{"ranges", "3~5 or 7~9", `3\~5 or 7\~9`, "3~5 or 7~9"},
		{"or", "a || b || c", "a || b || c", `a \|\| b \|\| c`},
		{"html", "<div>\n**a**\n</div>", "&lt;div>\n**a**\n&lt;/div>", "<div>\n**a**\n</div>"},
		{"entities", "&copy; &amp;lt; &copyright;", "© &amp;lt; &amp;copyright;", "© &lt; &copyright;"},
		{"paths", `C:\a\.b\ \\host\c`, `C:\a\\.b\ \\\host\c`, same},
		{"latex", `\(a_1\) $x_{i} \, y$`, `\\(a_1\\) $x\_{i} \\, y$`, same},
		{"display latex", "\\[\na \\\\\nb\n\\]", "\\\\[\na \\\\\\\\\nb\n\\\\]", same},
		{"escapes", "\\*a\\* \\[1\\]\n1\\. b\n\\# c", "\\*a\\* [1]\n1\\. b\n\\# c", same},
		{"hard breaks", "a  \nb\\\nc \\\nd\r\ne", "a\nb\nc \\\\\nd\ne", same},
		{"Chinese bold", "**注意：**正文", "**注意：\u200b**正文", "**注意：**正文"},
		{"deep heading", "#### a **b**", "#### a **b**", "**a b**"},
		{"rule", "a\n***\nb", "a\n\n---\n\nb", "a\n\n" + drawnRule + "\n\nb"},
		{"lazy numbers", "1. a\n1. b", "1. a\n2. b", same},
		{"tasks", "* [ ] a\n* [x] b", "- [ ] a\n- [x] b", "- ☐ a\n- ☑ b"},
		{"image", `![a](https://x.example/a.png "b") ![](https://x.example/c)`, "[a](https://x.example/a.png) (b) https://x.example/c", same},
		{"no image by accident", `\![a](https://x.example)`, "!\u200b[a](https://x.example)", same},
		{"badge", "[![a](https://x.example/i)](https://x.example)", "[a](https://x.example)", same},
		{"address as label", "[https://x.example](https://x.example) <https://y.example>", "https://x.example https://y.example", same},
		{"odd destination", "[a](<https://x.example/b c)?d&amp;e>)", "[a](https://x.example/b%20c%29?d&e)", same},
		{"relative link", "[a](src/a.go)", "a (src/a.go)", same},
		{"references", "[a][1]\n\n[1]: https://x.example\n[2]: https://y.example/_b", "[a](https://x.example)\n\n\\[2]: https://y.example/_b", same},
		{"tilde fence", "~~~py\na\n~~~", "´´´py\na\n´´´", same},
		{"indented code", "    a\n      b", "´´´\na\n  b\n´´´", same},
		{"unclosed fence", "´´´sh\nls", "´´´sh\nls\n´´´", same},
		{"file name", "´´´js:a.js\nx\n´´´", "js:a.js\n´´´js\nx\n´´´", same},
		{"fence in a fence", "´´´´md\n´´´go\na\n´´´\n´´´´", "´´´´md\n´´´go\na\n´´´\n´´´´", "´´´md\n´´\u200b´go\na\n´´\u200b´\n´´´"},
		{"code in a list", "1. a\n   - b\n     ´´´\n     c\n      d\n     ´´´\n     e\n2. f", "1. a\n   - b\n´´´\nc\n d\n´´´\ne\n\n2. f", same},
		{"code in a quote", "> a\n> ´´´\n> b\n> ´´´\n> c", "> a\n´´´\nb\n´´´\n> c", same},
		{"nothing to show", "´´´", `\´\´\´`, same},
		{"bad bytes", "a\xff\x00", "a\uFFFD\uFFFD", same},
		{
			"narrow table", "城市|°C\n-|-:\n北京|**5**\n🙂 a|12",
			"| 城市 | °C |\n| --- | --: |\n| 北京 | **5** |\n| 🙂 a | 12 |",
			"´´´\n城市 | °C\n-----+---\n北京 |  5\n🙂 a | 12\n´´´",
		},
		{
			"pipes in cells", "a|b\n-|-\n´x|y´|c<br>d|e",
			"| a | b |\n| --- | --- |\n| ´x\\|y´ | c d\\|e |", "´´´\na   | b\n----+------\nx|y | c d|e\n´´´",
		},
		{
			"link in a cell", "a|b\n-|-\nc|[d](https://x.example)\ne|f",
			"| a | b |\n| --- | --- |\n| c | [d](https://x.example) |\n| e | f |",
			"**a: c**\n- b: [d](https://x.example)\n\n**a: e**\n- b: f",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			expect(t, c.source, slack, c.slack)
			if c.discord == same {
				c.discord = c.slack
			}
			expect(t, c.source, discord, c.discord)
		})
	}
}

func TestRawTextIsNotEscaped(t *testing.T) {
	const source = `2*3*4 <div> \(a_{1}\) C:\a\.b`
	expect(t, source, terminal, source)
}

func TestMentionsStayText(t *testing.T) {
	for source, want := range map[string]string{
		"<!channel> <@U1> <#C1>":                       "&lt;!channel> &lt;@U1> &lt;#C1>",
		`\<!here> &#60;!here> <&#33;here>`:             "&lt;!here> &lt;!here> &lt;!here>",
		"<div>\n<!here>":                               "&lt;div>\n&lt;!here>",
		"[a](<!here>) [b](@U1)":                        "a (!here) b (@U1)",
		`[<@U1>](https://x.example/<!here> "<!here>")`: "[&lt;@U1>](https://x.example/%3C!here%3E) (&lt;!here>)",
		"<[](<>)!here>":                                "&lt;!here>",
		"´´´<!here>\na\n´´´":                           "&lt;!here>\n´´´\na\n´´´",
		"´<!here>´":                                    "´<!here>´",
		"´a\n<!here>´":                                 "´a <!here>´",
		"> ~~~\n> <!here>":                             "´´´\n<!here>\n´´´",
		`\´ ´<!here>´`:                                 "\\´ ´<\u2060!here>´",
		"´´ ´ <!here>´´":                               "´´ ´ <\u2060!here>´´",
		"www.x.example/´<!here>´":                      "www.x.example/´<\u2060!here>´",
		"~~~\n´´´\n<!here><!DOCTYPE>":                  "´´´´\n´´´\n<\u2060!here><!DOCTYPE>\n´´´´",
		"a|b\n-|-\n´<@U1>´|<@U1>":                      "| a | b |\n| --- | --- |\n| ´<\u2060@U1>´ | &lt;@U1> |",
	} {
		expect(t, source, slack, want)
	}
}

func TestWhereLongAnswersAreCut(t *testing.T) {
	d := limited(discord, 100)
	x := func(n int) string { return strings.Repeat("x", n) }
	for _, c := range []struct {
		name, source string
		want         []string
	}{
		{"exact fit", x(49) + "\n\n" + x(49), []string{x(49) + "\n\n" + x(49)}},
		{"blocks", x(40) + "\n\n" + x(40) + "\n" + x(40), []string{x(40), x(40) + "\n" + x(40)}},
		{"lines", x(60) + "\na. " + x(60), []string{x(60), "a. " + x(60)}},
		{"sentences", x(60) + ". a b " + x(60), []string{x(60) + ".", "a b " + x(60)}},
		{"Chinese sentences", x(60) + "。”好，" + x(60), []string{x(60) + "。”", "好，" + x(60)}},
		{"words", x(60) + " - " + x(37) + " # " + x(60), []string{x(60) + " - " + x(37), `\# ` + x(60)}},
		{"graphemes", x(97) + "👩‍👩‍👧", []string{x(97), "👩‍👩‍👧"}},
		{"not in code", x(80) + " ´a b " + x(30) + "´", []string{x(80), "´a b " + x(30) + "´"}},
		{"not in a link", x(80) + " [a b](https://x.example)", []string{x(80), "[a b](https://x.example)"}},
		{"emphasis reopens", "**" + x(60) + " " + x(60) + "**", []string{"**" + x(60) + "**", "**" + x(60) + "**"}},
		{"heading moves on", x(80) + "\n\n# a\n\n" + x(80), []string{x(80), "# a\n\n" + x(80)}},
		{"quote goes on", "> " + x(60) + " " + x(60), []string{"> " + x(60), "> " + x(60)}},
		{"list goes on", "1. " + x(60) + "\n   - a\n     - " + x(90) + "\n2. b", []string{"1. " + x(60) + "\n   - a", "- " + x(90) + "\n2. b"}},
		{
			"fence reopens", "´´´go\n" + x(60) + "\n  " + x(60) + "\n´´´",
			[]string{"´´´go\n" + x(60) + "\n´´´", "´´´go\n  " + x(60) + "\n´´´"},
		},
		{"long line of code", "´´´\n" + x(100), []string{"´´´\n" + x(92) + "\n´´´", "´´´\n" + x(8) + "\n´´´"}},
	} {
		t.Run(c.name, func(t *testing.T) { expect(t, c.source, d, c.want...) })
	}
}

func TestSlackGetsOneTableOfAHundredRowsPerMessage(t *testing.T) {
	const head, row = "| a |\n| --- |", "\n| b |"
	expect(t, head+strings.Repeat(row, 100)+"\n\n# c\n\n"+head+row, slack,
		head+strings.Repeat(row, 99), head+row, "# c\n\n"+head+row)
}

func TestWideTablesBecomeRecords(t *testing.T) {
	long := strings.Repeat("x", maxGridWidth)
	expect(t, "a|b\n-|-\nc|"+long, discord, "**a: c**\n- b: "+long)
	expect(t, strings.Repeat("|a", 21)+"\n"+strings.Repeat("|-", 21)+"\n"+strings.Repeat("|b", 21), slack,
		"**a: b**"+strings.Repeat("\n- a: b", 20))
}

func TestHeadingsCountTowardSlacksBlocks(t *testing.T) {
	var sections []string
	for i := range 30 {
		sections = append(sections, fmt.Sprintf("# %d\n\ntext", i))
	}
	expect(t, strings.Join(sections, "\n\n"), slack, strings.Join(sections[:19], "\n\n"), strings.Join(sections[19:], "\n\n"))
}

func TestAnOversizeSourceIsShownAsWritten(t *testing.T) {
	expect(t, "**a**"+strings.Repeat("\n", maxSourceLines+1)+"´<!here>´", slack, "\\*\\*a\\*\\*\n\n\\´&lt;!here>\\´")
}

func TestMarkupPastTheParsersLimitsStaysText(t *testing.T) {
	quotes := strings.Repeat("> ", maxDepth)
	expect(t, quotes+"> > a", discord, quotes+`\> > a`)

	got := Split(strings.Repeat("_a_ ", 10_000), terminal)[0]
	if !strings.HasPrefix(got, "*a* ") || !strings.HasSuffix(got, " _a_") || strings.Count(got, "a") != 10_000 {
		t.Errorf("got %.20q … %q, want emphasis at first and then the text as written", got, Tail(got, 20))
	}
}

func TestATinyLimitGivesPlainPieces(t *testing.T) {
	expect(t, "´<!here>´ and more", limited(slack, 10), "´<\u2060!here>´", "and more")
}
