package memory

import (
	"cmp"
	"slices"

	"bobbin/internal/chat"
)

// Delete is the rule for a change's Erased and Unsaid. It changes c.State, and returns what a store
// must do to the transcript once it has added c.Entries. The files of c.Erased go in any case.
//
// load is Store.Entries for the thread.
func (c *Change) Delete(t chat.Thread, load func(View) ([]Entry, error)) (Edits, error) {
	if len(c.Erased) == 0 && c.Unsaid == "" {
		return Edits{}, nil
	}
	d := deletion{state: &c.State, load: load, entries: slices.Clone(c.Entries), known: map[uint64]bool{}, rewritten: map[uint64]bool{}}
	for _, e := range c.Entries {
		d.known[e.Seq] = true
	}
	for _, id := range c.Erased {
		d.message(t, id)
	}
	if c.Unsaid != "" {
		d.answer(c.Unsaid)
	}
	return Edits{Removed: d.removed, Entries: slices.DeleteFunc(d.entries, func(e Entry) bool { return !d.rewritten[e.Seq] })}, d.err
}

type deletion struct {
	state *State
	load  func(View) ([]Entry, error)
	err   error

	entries, removed []Entry // of those that are known
	known, rewritten map[uint64]bool
}

// find returns the place of the first entry that mentions an id and matches, or -1.
func (d *deletion) find(id chat.MessageID, match func(Entry) bool) int {
	stored, err := d.load(View{Holding: Spelling(string(id))})
	d.err = cmp.Or(d.err, err)
	for _, e := range stored {
		if !d.known[e.Seq] {
			d.entries, d.known[e.Seq] = append(d.entries, e), true
		}
	}
	slices.SortFunc(d.entries, func(a, b Entry) int { return cmp.Compare(a.Seq, b.Seq) })
	return slices.IndexFunc(d.entries, match)
}

func (d *deletion) remove(match func(Entry) bool) {
	for _, e := range d.entries {
		if match(e) {
			d.state.Remove(e.Seq)
			d.removed = append(d.removed, e)
		}
	}
	d.entries = slices.DeleteFunc(d.entries, match)
}

func (d *deletion) message(t chat.Thread, id chat.MessageID) {
	at := d.find(id, func(e Entry) bool { return e.Message == id })
	if at < 0 {
		return
	}
	deleted := d.entries[at]
	if d.remove(func(e Entry) bool { return e.Seq == deleted.Seq }); deleted.Turn == "" {
		return
	}
	if d.find(deleted.Turn, func(e Entry) bool { return e.Kind == Asked && e.Turn == deleted.Turn }) < 0 {
		d.remove(func(e Entry) bool { return e.Kind == Acted && e.Turn == deleted.Turn }) // its calls repeat the question
	}
	// The rest of a question's turn cites the asker, or nothing would say whose it is.
	who := t.Who(deleted.Author.ID)
	for i, e := range d.entries {
		if deleted.Kind == Asked && e.Turn == deleted.Turn && !slices.Contains(e.Cites, who) {
			d.entries[i].Cites, d.rewritten[e.Seq] = append(slices.Clip(e.Cites), who), true
		}
	}
}

func (d *deletion) answer(turn chat.MessageID) {
	if at := d.find(turn, func(e Entry) bool { return e.Kind == Answered && e.Turn == turn }); at >= 0 {
		e := d.entries[at]
		d.state.Forget(e.Seq)
		d.entries[at], d.rewritten[e.Seq] = e.Unsaid(), true
	}
}
