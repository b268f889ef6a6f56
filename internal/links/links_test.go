package links

import (
	"encoding/json"
	"html"
	"net/url"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestLinksCountAsPeopleWriteThem(t *testing.T) {
	for link, texts := range map[string][]string{
		"https://www.a.example/x": {
			"https://www.a.example/x", "See https://www.a.example/x.", "(https://www.a.example/x)", "[a](https://www.a.example/x).",
			"<https://www.a.example/x>", "<https://www.a.example/x|a>", "**https://www.a.example/x**!", "`https://www.a.example/x`",
			`<a href='https://www.a.example/x'>`, "&lt;https://www.a.example/x&gt;", `{"u":"https:\/\/www.a.example\/x"}`,
			`"{\"u\":\"https:\\/\\/www.a.example\\/x\"}"`, `see\nwww.a.example/x\nnext`, "HTTPS://WWW.A.example/x#top",
			"请看https://www.a.example/x，谢谢", "看www.a.example/x这个页面", "（https://www.a.example/x）。", "“https://www.a.example/x”",
			"1.https://www.a.example/x", "7,https://www.a.example/x,200", "https://www.a.example/xy,https://www.a.example/x",
			"İ https://www.a.example/x?",
		},
		"https://a.example/?x=1&y=2":           {`https://a.example/?x=1\u0026y=2`, "https://a.example?x=1&amp;y=2"},
		"https://a.example/?x=1&copy=2#any":    {"https://a.example/?x=1&copy=2"},
		"https://a.example/Go_(game)":          {"[Go](https://a.example/Go_(game))", `https://a.example/Go\_\(game\).`},
		"https://a.example/%E5%8C%97%e4%ba%ac": {"https://a.example/北京。", "https://a.example/%E5%8C%97%E4%BA%AC", `https://a.example/\u5317\u4eac`},
		"https://a.example/北京（市）":              {"https://a.example/%E5%8C%97%E4%BA%AC%EF%BC%88%E5%B8%82%EF%BC%89"},
		"https://a.example":                    {"https://a.example/", "try a.example."},
		"http://a.example:80/":                 {"http://a.example:80"},
		"www.a.example/x":                      {"www.a.example/x"},
	} {
		for _, text := range texts {
			if !Vouched(link, []Text{{Text: text}, {link, true}}) {
				t.Errorf("%s does not vouch for %s", text, link)
			}
		}
	}
}

func TestNothingMayBeAddedCutOrChanged(t *testing.T) {
	for text, made := range map[string][]string{
		"https://a.example/docs/x?q=1": {
			"https://a.example/docs/x?q=12", "https://a.example/docs/x?q=1&s=2", "https://a.example/docs/x?q=", "https://a.example/docs/x",
			"https://a.example/docs", "https://a.example/", "https://a.example/DOCS/x?q=1", "https://a.example/d%6Fcs/x?q=1",
			"http://a.example/docs/x?q=1", "https://s.a.example/docs/x?q=1", "https://s@a.example/docs/x?q=1", "https://a.example:8/docs/x?q=1",
			"https://a.example/s/../docs/x?q=1", "https://a.example//docs/x?q=1", "",
		},
		"https://a.example.b.example ba.example s.a.example ann@a.example ftp://a.example a.example:8 https://a.example@b.example": {"https://a.example"},
		"https://a.example/x.pdf https://a.example/x_(y) https://a.example/北京":                                                     {"https://a.example/x", "https://a.example/x_(y", "https://a.example/北", "https://a.example/"},
		`{"u":"https://a.example/?","key":"k"}`:                                                                                    {`https://a.example/?","key":"k`},
		"https://a.example/? key":                                                                                                  {"https://a.example/? key", "https://a.example/?%20key"},
		"[a](https://a.example/?)key":                                                                                              {"https://a.example/?)key"},
		"https://a.example/?，密码":                                                                                                   {"https://a.example/?，密码"},
		"read this":                                                                                                                {"https://this"},
	} {
		for _, link := range made {
			if Vouched(link, []Text{{Text: text}}) {
				t.Errorf("%s vouches for %s", text, link)
			}
		}
	}
}

func TestALinkThatTheModelWroteFirstNeverQualifies(t *testing.T) {
	const link = "https://www.ab.example/k?s=1%202"
	for _, trace := range []string{
		link, "ab.example/k?s=1 2", "AB.EXAMPLE/K?S=1+2", "xab.example/k?s=1%202more", "%ab.example/k?s=1%202",
		url.QueryEscape(link), url.QueryEscape(url.QueryEscape(link)), `\u0061b.example\/k?s=1%202`, `\u002561b.example/k?s=1%202`,
		"&#97;b.example&#x2F;k?s=1%202", "ａｂ．example／k?s=1%202", "ab.exa\u200bmple/k?s=1%202", `ab.example\k?s=1%202`,
	} {
		if Vouched(link, []Text{{trace, true}, {Text: "No such page: " + link}}) {
			t.Errorf("an echo of %s qualifies", trace)
		}
	}
	if !Vouched(link, []Text{{"I will look at ab.example", true}, {Text: link}}) {
		t.Error("naming a site rules out all its links")
	}
}

func TestWhoeverWroteALinkFirstDecides(t *testing.T) {
	asJSON := func(s string) string { b, _ := json.Marshal(s); return string(b) }
	spellings := rapid.SampledFrom([]func(string) string{strings.Clone, asJSON, html.EscapeString})
	rapid.Check(t, func(t *rapid.T) {
		link := rapid.StringMatching(`https?://[a-z]{1,5}\.example(/[a-zA-Z0-9北_.-]{0,5}){0,3}(\?a=%[2-7][0-9A-F]&b=[a-z]{0,3})?`).Draw(t, "link")
		given := Text{Text: spellings.Draw(t, "given")("see " + link + " now")}
		made := Text{spellings.Draw(t, "made")(link), true}
		if !Vouched(link, []Text{given, made}) || Vouched(link, []Text{made, given}) {
			t.Error("the order did not decide")
		}
	})
}

func TestFoldingTreatsASCIIAsItDoesTheRest(t *testing.T) {
	for r := range rune(utf8.RuneSelf) {
		want := strings.ToLower(string(r))
		if strings.ContainsRune(`+/\`, r) || unicode.IsSpace(r) || !unicode.IsGraphic(r) {
			want = ""
		}
		if got := fold("É-" + string(r)); got != "é-"+want {
			t.Errorf("%q is folded to %q", r, got)
		}
	}
}

func TestAllSpellingsAreSentAsOne(t *testing.T) {
	for _, link := range []string{"HTTPS://A.Example/北?a=京&b#secret", " a.example/%e5%8C%97?a=%E4%ba%ac&amp;b"} {
		if u, err := Parse(link); err != nil || u.String() != "https://a.example/%E5%8C%97?a=%E4%BA%AC&b" {
			t.Errorf("%s is sent as %v (%v)", link, u, err)
		}
	}
	for _, link := range []string{"", "file:///a", "https://", "https://a:b@a.example", "javascript:a", "a.example/" + strings.Repeat("a", maxLength)} {
		if _, err := Parse(link); err == nil {
			t.Errorf("%s was accepted", link)
		}
	}
}

func TestADomainHoldsOnlyItselfAndItsSubdomains(t *testing.T) {
	for link, want := range map[string]bool{
		"https://a.example/x": true, "http://Docs.A.example:80": true,
		"https://ba.example": false, "https://a.example.b.example": false, "https://b.example/.a.example": false,
		"https://b.example?.a.example": false, "https://b.example#.a.example": false, "https://a.example@b.example": false,
		`https://b.example\.a.example`: false,
	} {
		if u, err := Parse(link); (err == nil && Within(u, []string{"a.example"})) != want {
			t.Errorf("%s: want %v", link, want)
		}
	}
}

func BenchmarkVouchedInAMebibyte(b *testing.B) {
	link := "https://a.example/" + strings.Repeat(",a.example/", 700) + "z"
	for name, unit := range map[string]string{
		"prose": "Some words, and https://b.example/x. ", "near misses": "a.example/,", "escapes": `\\&amp;%25`, "backslashes": `\`,
	} {
		for who, byModel := range map[string]bool{"person": false, "model": true} {
			texts := []Text{{strings.Repeat(unit, 1<<20/len(unit)), byModel}}
			b.Run(name+"/"+who, func(b *testing.B) {
				for b.Loop() {
					Vouched(link, texts)
				}
			})
		}
	}
}
