// Package export writes what a store holds as JSON Lines.
//
// It reads a thread at a time and writes between the reads, so a slow reader holds up nothing.
package export

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/facts"
	"bobbin/internal/schedule"
	"bobbin/memory"
)

// logPage is how many logged values are read at a time.
const logPage = 500

// line is one line of the output. Type says which of the other fields it has.
type line struct {
	Type    string          `json:"type"`
	Thread  chat.Thread     `json:"thread,omitzero"`
	Summary string          `json:"summary,omitempty"`
	Seq     uint64          `json:"seq,omitempty"`
	Entry   *memory.Entry   `json:"entry,omitempty"`
	File    *memory.File    `json:"file,omitempty"`
	Event   *chat.Event     `json:"event,omitempty"`
	Place   string          `json:"place,omitempty"`
	Fact    *facts.Fact     `json:"fact,omitempty"`
	Job     *schedule.Job   `json:"job,omitempty"`
	Key     string          `json:"key,omitempty"`
	Value   json.RawMessage `json:"value,omitempty"`
}

// All writes every thread with its entries, files and waiting messages, then the facts, the jobs and the log.
func All(ctx context.Context, store memory.Store, out io.Writer) error {
	return exporter{store: store}.run(ctx, out)
}

// Person is whoever has an ID on any of some platforms.
type Person struct {
	ID        string
	Platforms []string
}

// Of is All for one person: their messages, files, facts and jobs, the
// model's part in the turns that they asked, and the logged values that have their id.
func Of(ctx context.Context, store memory.Store, p Person, out io.Writer) error {
	return exporter{store: store, only: &p}.run(ctx, out)
}

type exporter struct {
	store memory.Store
	only  *Person // nil: everyone
	lines *json.Encoder
}

// wants takes a person as chat.Thread.Who names them.
func (x exporter) wants(who string) bool {
	platform, id, _ := strings.Cut(who, "/")
	return x.only == nil || id == x.only.ID && slices.Contains(x.only.Platforms, platform)
}

func (x exporter) run(ctx context.Context, out io.Writer) error {
	buffer := bufio.NewWriterSize(out, 64<<10)
	x.lines = json.NewEncoder(buffer)
	x.lines.SetEscapeHTML(false)
	for _, part := range []func(context.Context) error{x.threads, x.facts, x.jobs, x.log} {
		if err := part(ctx); err != nil {
			return err
		}
	}
	return buffer.Flush()
}

func (x exporter) write(lines ...line) error {
	for _, l := range lines {
		if err := x.lines.Encode(l); err != nil {
			return err
		}
	}
	return nil
}

func (x exporter) threads(ctx context.Context) error {
	threads, err := x.candidates(ctx)
	if err != nil {
		return err
	}
	for _, t := range threads {
		if err := x.thread(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

// candidates returns at least the threads that have anything wanted.
func (x exporter) candidates(ctx context.Context) (threads []chat.Thread, _ error) {
	if x.only == nil {
		threads, err := x.store.Threads(ctx, "", time.Time{})
		slices.Reverse(threads)
		return threads, err
	}
	for _, platform := range x.only.Platforms {
		found, err := x.store.Search(ctx, platform, memory.Spelling(x.only.ID))
		if err != nil {
			return nil, err
		}
		threads = append(threads, found...)
	}
	return threads, nil
}

func (x exporter) thread(ctx context.Context, t chat.Thread) error {
	lines, err := x.words(ctx, t)
	if err != nil || ctx.Err() != nil || len(lines) == 0 && x.only != nil {
		return cmp.Or(err, ctx.Err())
	}
	head := line{Type: "thread", Thread: t}
	if x.only == nil { // a summary mixes everyone's words
		state, err := x.store.Load(ctx, t)
		if err != nil {
			return err
		}
		head.Summary = state.Summary.Text
	}
	for _, l := range slices.Insert(lines, 0, head) {
		if err := x.write(l); err != nil {
			return err
		}
		if err := x.files(ctx, t, l.Entry); err != nil {
			return err
		}
	}
	return nil
}

// words returns the wanted entries and waiting messages of a thread.
func (x exporter) words(ctx context.Context, t chat.Thread) (lines []line, _ error) {
	inputs, err := x.store.Inputs(ctx, t, 0) // first, so that one that moves to the transcript meanwhile is not missed
	if err != nil {
		return nil, err
	}
	entries, err := x.store.Entries(ctx, t, memory.View{})
	asked := map[chat.MessageID]bool{}
	for i, e := range entries {
		own := x.wants(t.Who(e.Author.ID))
		if own && e.Kind == memory.Asked {
			asked[e.Turn] = true
		}
		if own || asked[e.Turn] {
			lines = append(lines, line{Type: "entry", Thread: t, Seq: e.Seq, Entry: &entries[i]})
		}
	}
	for _, in := range inputs {
		if in.Event.Kind == chat.Said && x.wants(t.Who(in.Event.Author.ID)) {
			lines = append(lines, line{Type: "waiting", Thread: t, Event: &in.Event})
		}
	}
	return lines, err
}

func (x exporter) files(ctx context.Context, t chat.Thread, e *memory.Entry) error {
	if e == nil {
		return nil
	}
	for _, a := range e.Files {
		file, found, err := x.store.File(ctx, t, e.Message, a.ID)
		if err == nil && found {
			err = x.write(line{Type: "file", Thread: t, File: &file})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (x exporter) facts(ctx context.Context) error {
	places, err := facts.All(ctx, x.store)
	if err != nil {
		return err
	}
	var lines []line
	for _, place := range slices.Sorted(maps.Keys(places)) {
		for _, fact := range places[place] {
			if x.wants(fact.Who) {
				lines = append(lines, line{Type: "fact", Place: place, Fact: &fact})
			}
		}
	}
	return x.write(lines...)
}

func (x exporter) jobs(ctx context.Context) error {
	jobs, err := schedule.All(ctx, x.store)
	if err != nil {
		return err
	}
	var lines []line
	for _, job := range jobs {
		if x.wants(job.Who()) {
			lines = append(lines, line{Type: "job", Job: &job})
		}
	}
	return x.write(lines...)
}

func (x exporter) log(ctx context.Context) error {
	span := memory.Span{Prefix: memory.LogPrefix, Limit: logPage}
	if x.only != nil {
		span.Holding = memory.Spelling(x.only.ID)
	}
	for {
		page, err := x.store.Scan(ctx, span)
		if err != nil || len(page) == 0 {
			return err
		}
		var lines []line
		for _, v := range page {
			if span.After = v.Key; x.only == nil || x.only.namedIn(v.Text) {
				lines = append(lines, line{Type: "log", Key: v.Key, Value: json.RawMessage(v.Text)})
			}
		}
		if err := x.write(lines...); err != nil {
			return err
		}
	}
}

// namedIn tells whether a JSON record has the person's id as one of its strings, bare or after a platform.
func (p Person) namedIn(record string) bool {
	has := func(text string) bool { return strings.Contains(record, `"`+string(memory.Spelling(text))) }
	return has(p.ID) || slices.ContainsFunc(p.Platforms, func(platform string) bool { return has(chat.Thread{Platform: platform}.Who(p.ID)) })
}
