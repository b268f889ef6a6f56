package markdown

import (
	"strings"
	"testing"
)

// answer is a typical one, of about 1,000 characters.
var answer = ticks(`## Why the deploy failed

The **health check** timed out because the service waits for its database before it listens. With a
cold pool that takes about 40 seconds, and the probe gives up after 30. Nothing was lost: the old
release kept serving, and the new one was rolled back on its own.

1. Raise ´initial_delay_seconds´ to 60 in the chart's values.
2. Start listening first, and report *ready* only once the pool is warm.
3. Run the deploy again, and watch the first two minutes of its log.

´´´yaml
readinessProbe:
  httpGet:
    path: /healthz
    port: 8321
  initialDelaySeconds: 60
´´´

The second step is the real fix, since the first only hides a slow start. See
[the guide to probes](https://docs.example/probes) for the difference between liveness and readiness.
If it fails again, send me the last fifty lines of the log and I will look at what the service was
waiting for. It may also be worth checking whether the database has a limit on new connections.
`)

func benchmarkSplit(b *testing.B, name, source string, d Dialect) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		b.SetBytes(int64(len(source)))
		for b.Loop() {
			Split(source, d)
		}
	})
}

func megabyteOf(s string) string { return strings.Repeat(s, 1<<20/len(s)) }

func BenchmarkSplit(b *testing.B) {
	benchmarkSplit(b, "1KB/slack", answer, slack)
	benchmarkSplit(b, "1KB/discord", answer, discord)
	benchmarkSplit(b, "1MB/slack", megabyteOf(answer), slack)
	benchmarkSplit(b, "1MB/discord", megabyteOf(answer), discord)
}

// BenchmarkHostile splits a megabyte of each shape that can make a Markdown parser quadratic.
func BenchmarkHostile(b *testing.B) {
	var runs strings.Builder
	for n := 1; runs.Len() < 1<<20; n++ {
		runs.WriteString("a" + strings.Repeat("`", n))
	}
	for name, source := range map[string]string{
		"quotes":        megabyteOf(">"),
		"lists":         megabyteOf("- ") + "a",
		"deep and long": strings.Repeat("- ", 99) + "a" + megabyteOf("     \n"),
		"items":         megabyteOf("- a b\n"),
		"brackets":      megabyteOf("["),
		"pairs":         megabyteOf("[a] b\n"),
		"open links":    megabyteOf("[a]("),
		"emphasis":      megabyteOf("*a_ "),
		"paragraphs":    megabyteOf(strings.Repeat("[a](", 16) + strings.Repeat("a", 999) + "\n\n"),
		"backticks":     runs.String(),
		"formulas":      megabyteOf(`\( `),
		"escapes":       megabyteOf(`\*`),
		"addresses":     megabyteOf("http://a "),
		"tags":          megabyteOf("`<!here>`|"),
		"definitions":   megabyteOf("[a]: b\n"),
		"references":    "[a]: https://" + strings.Repeat("a", 1<<19) + "\n\n" + megabyteOf("[a]\n\n\t")[:1<<19],
		"sparse table":  strings.Repeat("|a", 9999) + "\n" + strings.Repeat("|-", 9999) + megabyteOf("\nabcdef"),
		"table":         "a|b\n-|-\n" + megabyteOf("`\\|`|c\n"),
		"one word":      megabyteOf("北"),
		"one grapheme":  "a" + megabyteOf("\u0301"),
		"one code line": "```\n" + megabyteOf("a"),
		"spaces":        "a" + megabyteOf(" ") + "b",
	} {
		benchmarkSplit(b, name, source, discord)
	}
}

func BenchmarkClip(b *testing.B) {
	text := megabyteOf(answer)
	for b.Loop() {
		Head(text, 200)
		Tail(text, 200)
	}
}
