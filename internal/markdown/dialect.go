// Package markdown parses a model's Markdown, renders it in a platform's dialect and splits it
// into messages. It does no I/O.
package markdown

// Dialect describes the Markdown that a platform shows. Lengths are in UTF-16 units, which no
// platform's own count exceeds.
type Dialect struct {
	Limit int // the longest message; 0 is no limit
	// Blocks is the most blocks in one message, where the platform makes a block of each heading,
	// rule and table and of each run of text between them; 0 is no limit.
	Blocks int

	Headings int  // the deepest level of heading; deeper ones become bold lines
	Rules    bool // shows thematic breaks
	Tables   bool // shows tables; without it they are laid out as text
	// Tags is set where a "<" outside code can start a mention that no option switches off, and
	// where entities such as "&lt;" are decoded. Rendered text then starts no such tag.
	Tags bool
	// Raw is set where people read the Markdown itself, as in a terminal, so nothing is escaped.
	Raw bool
}

// standard reports whether the platform follows CommonMark, of which tables are an extension.
// The others know only the fence ```, which the next ``` ends wherever it stands.
func (d Dialect) standard() bool { return d.Tables || d.Raw }
