package console

import (
	"math"

	"bobbin/internal/journal"
)

// A chart has a bar for each day. Its measures are percentages, so that it fits any width and its
// text keeps its size.
type chart struct {
	Title, Headline, Note string
	Top, Middle           string // the scale
	First, Last           string // the days
	Bars                  []bar
}

type bar struct {
	Hint     string
	X, Width float64
	// The bad part is drawn over the foot of the whole.
	Y, Height, BadY, BadHeight float64
}

// A series says what a chart shows of a sum.
type series struct {
	title  string
	whole  func(journal.Sum) int
	bad    func(journal.Sum) int // nil if no part is
	format func(int) string
	note   func(journal.Sum) string
}

func (s series) draw(report journal.Report) chart {
	const dayFormat = "2 Jan"
	days, top := report.Days, 0
	for _, d := range days {
		top = max(top, s.whole(d.Sum))
	}
	c := chart{
		Title: s.title, Headline: s.format(s.whole(report.All)), Note: s.note(report.All),
		First: days[0].Start.Format(dayFormat), Last: days[len(days)-1].Start.Format(dayFormat),
	}
	if top == 0 {
		return c
	}
	top = roundUp(top)
	c.Top, c.Middle = s.format(top), s.format(top/2)
	slot := 100 / float64(len(days))
	for i, d := range days {
		b := bar{
			Hint: d.Start.Format(dayFormat) + ": " + s.format(s.whole(d.Sum)) + " · " + s.note(d.Sum),
			X:    slot * (float64(i) + 0.15), Width: slot * 0.7, Height: percent(s.whole(d.Sum), top),
		}
		if s.bad != nil {
			b.BadHeight = percent(s.bad(d.Sum), top)
		}
		b.Y, b.BadY = 100-b.Height, 100-b.BadHeight
		c.Bars = append(c.Bars, b)
	}
	return c
}

// roundUp returns the next even multiple of a power of ten, so that its half is round too.
func roundUp(n int) int {
	step := 2 * int(math.Pow10(int(math.Log10(float64(max(2, n))/2))))
	return (n + step - 1) / step * step
}

func percent(part, whole int) float64 {
	return math.Round(1e4*float64(part)/float64(max(1, whole))) / 100
}
