package tools

import (
	"fmt"
	"strings"

	"bobbin/internal/config"
)

// headingRoom is how many characters of a result a page leaves for its heading.
const headingRoom = 200

// Page returns one page of text, counted from 1, and how many there are. A page that does not exist
// is empty. A page leaves 200 characters of cfg.MaxResultChars, or half if that is less, for a heading.
func Page(text string, number int, cfg config.Tools) (page string, pages int) {
	size := max(1, cfg.MaxResultChars-min(headingRoom, cfg.MaxResultChars/2))
	for pages == 0 || text != "" {
		end := pageEnd(text, size)
		if pages++; pages == number {
			page = text[:end]
		}
		text = text[end:]
	}
	return page, pages
}

// pageEnd prefers the end of a line, and then of a word, so that a link or a secret stays whole.
func pageEnd(text string, size int) int {
	full := head(text, size)
	if len(full) < len(text) {
		for _, gap := range []byte("\n ") {
			if i := strings.LastIndexByte(full, gap); i >= len(full)*3/4 {
				return i + 1
			}
		}
	}
	return len(full)
}

// head returns the first limit characters of text.
func head(text string, limit int) string {
	for i := range text {
		if limit == 0 {
			return text[:i]
		}
		limit--
	}
	return text
}

// paged is a tool's result for one page of text. A number of 0 was left out, and means the first.
func paged(text string, number int, cfg config.Tools) Result {
	if number == 0 {
		number = 1
	}
	page, pages := Page(text, number, cfg)
	switch {
	case number < 1 || number > pages:
		return failure("There is no page %d. The pages are 1 to %d.", number, pages)
	case number < pages:
		page = fmt.Sprintf("[Page %d of %d. Ask for the next to read on.]\n%s", number, pages, page)
	case pages > 1:
		page = fmt.Sprintf("[Page %d of %d.]\n%s", number, pages, page)
	}
	return Result{Text: page}
}
