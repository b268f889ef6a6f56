package markdown

import (
	"slices"
	"strings"

	"github.com/rivo/uniseg"
	"github.com/yuin/goldmark/ast"
	east "github.com/yuin/goldmark/extension/ast"
)

const (
	// Slack's limits on one table.
	maxTableRows    = 100
	maxTableColumns = 20
	maxTableSize    = 10_000

	maxGridWidth = 60 // columns of monospace that a chat window shows without wrapping
	maxFieldName = 60 // of a header that is repeated in every record
)

// table adds a table in the best form that the dialect and its size allow. rows[0] is the header.
func (l *layout) table(t *east.Table, in *container) {
	var rows [][]line
	for r := t.FirstChild(); r != nil; r = r.NextSibling() {
		rows = append(rows, l.cells(r))
	}
	if len(rows) == 1 {
		l.headerOnly(rows[0], in)
	} else if !l.native(rows, t.Alignments) && !l.grid(rows, t.Alignments) {
		l.records(rows, in)
	}
}

func (l *layout) cells(row ast.Node) []line {
	cells := make([]line, 0, row.ChildCount())
	for c := row.FirstChild(); c != nil; c = c.NextSibling() {
		cells = append(cells, slices.Concat(l.inlines(c)...))
	}
	return cells
}

func (l *layout) headerOnly(header []line, in *container) {
	var joined line
	for _, cell := range header {
		joined = append(append(joined, cell...), span{text: " | "})
	}
	l.add(l.prose(joined[:len(joined)-1]), in)
}

// native adds the rows as one or more Markdown tables, if each row fits in one under the header.
func (l *layout) native(rows [][]line, aligns []east.Alignment) bool {
	if !l.Tables || len(aligns) > maxTableColumns {
		return false
	}
	s := l.style
	s.inCell = true
	texts := make([]string, len(rows))
	for i, row := range rows {
		cells := make([]string, len(row))
		for j, cell := range row {
			cells[j] = s.inline(cell)
		}
		texts[i] = tableRow(cells)
	}
	head := texts[0] + "\n" + delimiterRow(aligns) + "\n"
	limit := min(l.Limit, maxTableSize)
	room, body := limit-Len(head), texts[1:]
	if room < limit/2 || slices.ContainsFunc(body, func(row string) bool { return Len(row) > room }) {
		return false
	}
	for len(body) > 0 {
		n := 1
		for used := Len(body[0]); n < min(len(body), maxTableRows-1); n++ {
			if used += 1 + Len(body[n]); used > room {
				break
			}
		}
		l.add(frame(tableBlock, head, strings.Join(body[:n], "\n"), ""), nil)
		body = body[n:]
	}
	return true
}

func tableRow(cells []string) string { return "| " + strings.Join(cells, " | ") + " |" }

func delimiterRow(aligns []east.Alignment) string {
	dashes := [...]string{east.AlignLeft: ":--", east.AlignRight: "--:", east.AlignCenter: ":-:", east.AlignNone: "---"}
	cells := make([]string, len(aligns))
	for i, a := range aligns {
		cells[i] = dashes[a]
	}
	return tableRow(cells)
}

// grid adds the rows as aligned monospace, if they are narrow and hold no link, which code would kill.
func (l *layout) grid(rows [][]line, aligns []east.Alignment) bool {
	const separator = " | "
	widths := make([]int, len(aligns))
	texts := make([][]string, len(rows))
	for i, row := range rows {
		for j, cell := range row {
			if slices.ContainsFunc(cell, func(s span) bool { return s.kind == urlSpan || inLink(s.marks) }) {
				return false
			}
			text := strings.ReplaceAll(cell.plain(noLimit), "\t", " ")
			texts[i] = append(texts[i], text)
			widths[j] = max(widths[j], uniseg.StringWidth(text))
		}
	}
	dashes := make([]string, len(widths))
	for j, width := range widths {
		dashes[j] = strings.Repeat("-", width)
	}
	rule := strings.Join(dashes, "-+-")
	if len(rule) > maxGridWidth {
		return false
	}
	lines := make([]string, len(rows))
	for i, row := range texts {
		for j := range row {
			row[j] = pad(row[j], widths[j], aligns[j])
		}
		lines[i] = strings.TrimRight(strings.Join(row, separator), " ") + "\n"
	}
	header, body := lines[0]+rule+"\n", strings.Join(lines[1:], "")
	if Len(header) > l.Limit/4 || isBlank(body) { // the header is repeated, and must leave room for rows
		return false
	}
	l.code("", header, body)
	return true
}

func pad(text string, width int, align east.Alignment) string {
	spare := strings.Repeat(" ", width-uniseg.StringWidth(text))
	switch align {
	case east.AlignRight:
		return spare + text
	case east.AlignCenter:
		return spare[:len(spare)/2] + text + spare[len(spare)/2:]
	default:
		return text + spare
	}
}

// records adds each row as its first field in bold, then a list of the others.
func (l *layout) records(rows [][]line, in *container) {
	names := make([]string, len(rows[0]))
	complete := true
	for j, cell := range rows[0] {
		name := cell.plain(noLimit)
		names[j] = Head(name, maxFieldName)
		complete = complete && names[j] == name && !slices.ContainsFunc(cell, func(s span) bool { return inLink(s.marks) })
	}
	if !complete {
		l.headerOnly(rows[0], in)
	}
	for i, row := range rows[1:] {
		l.gap = l.gap || i > 0 || !complete
		l.together(func() { l.record(names, row, in) })
	}
}

func (l *layout) record(names []string, row []line, in *container) {
	for j, field := range row {
		if names[j] != "" {
			field = slices.Insert(field, 0, span{text: names[j] + ": "})
		}
		if len(field) == 0 {
			continue
		}
		if j > 0 {
			l.add(l.prose(field), in.nest("- "))
			continue
		}
		for k, s := range field {
			field[k].marks = []string{bold}
			for _, mark := range s.marks {
				field[k].marks = with(field[k].marks, mark)
			}
		}
		l.add(l.prose(field), in)
	}
}
