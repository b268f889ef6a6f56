package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html/template"
	"strconv"
	"strings"
	"time"

	"bobbin/internal/markdown"
	"bobbin/internal/reply"
)

// formats are the functions that templates may call.
func formats() template.FuncMap {
	return template.FuncMap{
		"count": count, "cost": cost, "took": took, "ago": ago, "plural": plural, "indent": indent, "brief": brief,
		"gist":     gist,
		"stamp":    func(t time.Time) string { return t.Local().Format("2 Jan 2006, 15:04:05 MST") },
		"markdown": newProse().render,
	}
}

// count writes a number with its thousands set apart.
func count(n int) string {
	digits := strconv.Itoa(n)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// compact writes a number in a few characters.
func compact(n int) string {
	switch {
	case n >= 999_500_000:
		return fmt.Sprintf("%.3gB", float64(n)/1e9)
	case n >= 999_500:
		return fmt.Sprintf("%.3gM", float64(n)/1e6)
	case n >= 1e4:
		return fmt.Sprintf("%.3gk", float64(n)/1e3)
	}
	return count(n)
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return count(n) + " " + noun
}

// cost writes millionths. The config names no currency.
func cost(millionths int) string {
	switch amount := float64(millionths) / 1e6; {
	case millionths == 0:
		return "–"
	case amount < 0.0001:
		return "<0.0001"
	case amount < 0.1:
		return fmt.Sprintf("%.4f", amount)
	default:
		return fmt.Sprintf("%.2f", amount)
	}
}

func took(d time.Duration) string {
	switch {
	case d <= 0:
		return "–"
	case d < time.Second:
		return fmt.Sprint(max(1, d.Milliseconds()), " ms")
	case d < 100*time.Second:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < 100*time.Minute:
		return fmt.Sprintf("%.0f min", d.Minutes())
	}
	return fmt.Sprintf("%.1f h", d.Hours())
}

func ago(t time.Time) string {
	switch age := time.Since(t); {
	case age < time.Minute:
		return "just now"
	case age < time.Hour:
		return fmt.Sprint(int(age.Minutes()), " min ago")
	case age < 24*time.Hour:
		return fmt.Sprint(int(age.Hours()), " h ago")
	}
	return t.Local().Format("2 Jan 2006")
}

// indent lays out a call's arguments, unless they are short, not JSON, or so long that nesting could blow them up.
func indent(arguments string) string {
	var out bytes.Buffer
	if len(arguments) < 80 || len(arguments) > 2000 || json.Indent(&out, []byte(arguments), "", "  ") != nil {
		return arguments
	}
	return out.String()
}

// brief returns the start of a text, on one line.
func brief(text string) string {
	return strings.Join(strings.Fields(markdown.Head(text, 160)), " ")
}

// gist returns the start of a call's arguments, without their names.
func gist(arguments string) string { return brief(reply.Values(arguments)) }
