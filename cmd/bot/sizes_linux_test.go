package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"bobbin/adapters/web"
	"bobbin/internal/chat"
	"bobbin/internal/journal"
	"bobbin/internal/sim"
	"bobbin/internal/sim/pastsim"
	"bobbin/memory"
	"bobbin/memory/bolt"
)

// bySize runs a benchmark of the real binary at a usual size and at a great one.
func bySize(b *testing.B, unit string, usual, great int, run func(b *testing.B, m *meter, size int)) {
	binary := buildBot(b)
	for _, size := range []int{usual, great} {
		b.Run(fmt.Sprint(unit, "=", size), func(b *testing.B) { run(b, newMeter(b, binary), size) })
	}
}

// everywhere measures a question in a new thread of each platform and of the API.
func (m *meter) everywhere(b *testing.B) {
	for _, side := range m.sides {
		m.measure(b, side.Name(), func() { m.converse(side, sim.Post{}) })
	}
	m.measure(b, "api", func() { m.converseAPI(fmt.Sprint(m.serial.Load())) })
}

func (m *meter) measurePage(b *testing.B, name, path string) {
	m.measure(b, "console "+name, func() { m.page(path) })
}

// latestTurn returns the query that names the first turn on a page of the console.
func (m *meter) latestTurn(path string) string {
	return firstMatch(m.t, `/threads/turn(\?record=[^"]+)`, m.page(path))
}

func BenchmarkThread(b *testing.B) {
	bySize(b, "messages", 20, 10_000, func(b *testing.B, m *meter, size int) {
		site := httptest.NewServer(http.NotFoundHandler()) // fetch_url reads the thread, and then finds this address private
		b.Cleanup(site.Close)
		m.tables["agent"] = `catch_up = "0"` // it would bring the questions that are made up here
		m.start()
		questions := map[string][]sim.Message{}
		for _, side := range m.sides {
			root := m.converse(side, sim.Post{Files: []sim.File{{Name: "build.log", Data: []byte("The linker failed.")}}})
			for range size / 2 {
				questions[side.Name()] = append(questions[side.Name()], side.Say(sim.Post{In: &root, Text: "A question.", Unheard: true}))
			}
		}
		m.converseAPI("long")
		m.stop()
		record := m.lengthen(size/2, questions)
		m.start()

		for _, side := range m.sides {
			old := questions[side.Name()]
			ask := func() { m.converse(side, sim.Post{In: &old[0], Text: site.URL}) }
			m.answerWith("", call("fetch_url", fmt.Sprintf(`{"url":%q}`, site.URL)))
			m.measure(b, side.Name()+" fetch_url", ask)
			m.answerWith("", call("read_file", `{"name":"build.log"}`))
			m.measure(b, side.Name()+" read_file", ask)
			m.answerWith("")
			m.measure(b, side.Name()+" ask", ask)
			m.measure(b, side.Name()+" delete and ask", func() {
				side.Delete(old[0])
				old = old[1:]
				ask()
			})
			m.measureCalledIn(b, side, size)
		}
		m.measure(b, "api ask", func() { m.converseAPI("long") })
		m.measure(b, "api retry", func() {
			if r, err := m.request(b.Context(), "long", "messages", `{"text":"again","id":"0"}`); !strings.Contains(r.Text, "An **answer**") {
				b.Errorf("got %v, %v", r, err)
			}
		})
		m.measurePage(b, "threads", "/threads")
		m.measurePage(b, "turn", "/threads/turn?record="+url.QueryEscape(record))
		m.measurePage(b, "case", "/threads/case?record="+url.QueryEscape(record))
	})
}

// lengthen adds turns to every thread, all but the last ten of them summarised. They answer the
// platforms' questions, or in the API's thread those with the ids 0, 1 and so on. It returns the record of the API's last.
func (m *meter) lengthen(turns int, questions map[string][]sim.Message) (record string) {
	ctx := m.t.Context()
	store, err := bolt.Open(m.storePath())
	sim.Must(m.t, err)
	defer func() { sim.Must(m.t, store.Close()) }()
	threads, err := store.Threads(ctx, "", time.Time{})
	sim.Must(m.t, err)
	for _, t := range threads {
		var c memory.Change
		c.State, err = store.Load(ctx, t)
		sim.Must(m.t, err)
		for n := range turns {
			turn := journal.Turn{Thread: t, ID: chat.MessageID(fmt.Sprint("api:long:", n)), Asker: "U1", Ended: time.Now(), Outcome: journal.Answered}
			if asked := questions[t.Platform]; asked != nil {
				turn.ID = chat.MessageID(asked[n].ID)
			}
			if n <= turns-10 {
				c.State.View.From = c.State.Last + 1
			}
			pastsim.Append(&c, turn)
			if t.Platform == web.Name {
				record = turn.Key()
			}
		}
		c.State.Summary = memory.Summary{Text: "NOTES", End: c.State.View.From}
		first := chat.Event{Kind: chat.Said, Thread: t, ID: "api:long:0", Time: time.Now(), Addressed: true}
		_, err = store.Enqueue(ctx, []memory.Input{{Kind: memory.Question, Event: first}})
		sim.Must(m.t, err)
		sim.Must(m.t, pastsim.Attend(ctx, store, func(chat.Thread) memory.Change { return c }))
	}
	return record
}

func (m *meter) measureCalledIn(b *testing.B, side *bot, messages int) {
	b.Run(side.Name()+" called in", func(b *testing.B) {
		m.loop(b, func() {
			b.StopTimer()
			root := side.Say(sim.Post{Text: "An alert.", Unheard: true})
			for n := range messages {
				side.Say(sim.Post{In: &root, Person: n % 10, Text: "Some talk about it.", Unheard: true})
			}
			b.StartTimer()
			m.converse(side, sim.Post{In: &root})
		})
	})
}

func BenchmarkLongAnswer(b *testing.B) {
	const section = "## A heading\n\nSome **bold** words, `code` and [a link](https://example.com/a), in a paragraph.\n\n- one\n- two\n\n```go\nreturn nil\n```\n\n"
	bySize(b, "bytes", 1000, 1_000_000, func(b *testing.B, m *meter, size int) {
		m.answerWith(strings.Repeat(section, size/len(section)))
		m.start()
		m.everywhere(b)
		name := func() string { return fmt.Sprint("c", m.serial.Add(1)) }
		ask := func(thread string) {
			_, events := m.send("POST", "/chat/api/threads/"+thread+"/messages", `{"text":"go"}`, "Accept", "text/event-stream")
			contains(b, events, `"kind":"answer"`)
		}
		m.measure(b, "console stream", func() { ask(name()) })
		ask("shown")
		m.measurePage(b, "chat", "/chat?c=shown")
		m.measurePage(b, "threads", "/threads")
		m.measurePage(b, "turn", "/threads/turn"+m.latestTurn("/threads"))
	})
}

func BenchmarkMCP(b *testing.B) {
	bySize(b, "tools", 5, 200, func(b *testing.B, m *meter, size int) {
		tools := sdk.NewServer(&sdk.Implementation{Name: "many"}, nil)
		schema := json.RawMessage(`{"type":"object","required":["id"],"properties":{"id":{"type":"string","description":"The record's id."},"limit":{"type":"integer"}}}`)
		description := strings.Repeat("Look up a record by its id. ", 35)
		for n := range size {
			tools.AddTool(&sdk.Tool{Name: fmt.Sprintf("tool%03d", n), Description: description, InputSchema: schema, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}},
				func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
					return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "found"}}}, nil
				})
		}
		server := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return tools }, nil))
		b.Cleanup(func() {
			server.Close()
			for session := range tools.Sessions() {
				_ = session.Close() // the bot was killed
			}
		})
		m.tables["tools.mcp.many"] = fmt.Sprintf("url = %q\nallow = [\"everyone\"]", server.URL)
		m.answerWith("", call("many_tool000", `{"id":"1"}`))
		m.measureStart(b)
		m.everywhere(b)
		m.measurePage(b, "tools", "/tools")
		contains(b, m.page("/tools"), fmt.Sprintf("many_tool%03d", size-1))
	})
}

func BenchmarkPDF(b *testing.B) {
	bySize(b, "pages", 3, 300, func(b *testing.B, m *meter, size int) {
		question := sim.Post{Files: []sim.File{{Name: "book.pdf", Data: sim.Book(size)}}}
		m.start()
		for _, name := range []string{"first ever", "first since the start"} {
			b.Run(name, func(b *testing.B) { // with -benchtime 1x
				m.loop(b, func() { m.converse(m.sides[0], question) })
				b.ReportMetric(anonymous(m.pid), "after-MiB")
			})
			m.stop()
			m.start()
		}
		for _, side := range m.sides {
			m.measure(b, side.Name(), func() { m.converse(side, question) })
		}
		m.answerWith("", call("read_file", `{"name":"book.pdf"}`))
		root := m.converse(m.sides[0], question)
		m.measure(b, "read_file", func() { m.converse(m.sides[0], sim.Post{In: &root}) })
	})
}

func BenchmarkFacts(b *testing.B) {
	bySize(b, "facts", 5, 200, func(b *testing.B, m *meter, size int) {
		m.start()
		for n := range size {
			m.answerWith("", call("remember", fmt.Sprintf(`{"fact":"Service svc%d is owned by team t%d."}`, n, n%20)))
			m.converse(m.sides[0], sim.Post{Person: n})
		}
		m.answerWith("", call("recall", `{"query":"svc4"}`))
		m.measure(b, "slack", func() { m.converse(m.sides[0], sim.Post{Text: "Which team owns svc4?"}) })
		m.measurePage(b, "facts", "/facts?q=svc4")
	})
}

func BenchmarkDocuments(b *testing.B) {
	bySize(b, "pages", 10, 3000, func(b *testing.B, m *meter, size int) {
		folder := b.TempDir()
		for n := range size {
			text := strings.Repeat(fmt.Sprintf("## Service svc%d\n\n%s\n\n", n, strings.Repeat(fmt.Sprintf("Team t%d releases it on day %d. ", n%20, n%7), 20)), 5)
			sim.Must(b, os.WriteFile(filepath.Join(folder, fmt.Sprint(n, ".md")), []byte(text), 0o600))
		}
		m.tables["docs.handbook"] = fmt.Sprintf("path = %q\nallow = [\"everyone\"]", folder)
		m.answerWith("", call("search_docs", `{"query":"When is svc4 released?"}`))
		m.measureStart(b)
		m.everywhere(b)
	})
}

func BenchmarkAPIBurst(b *testing.B) {
	bySize(b, "calls", 20, 200, func(b *testing.B, m *meter, size int) {
		m.start()
		m.measure(b, "api", func() {
			var calls sync.WaitGroup
			for range size {
				calls.Go(func() { m.converseAPI(fmt.Sprint(m.serial.Add(1))) })
			}
			calls.Wait()
		})
	})
}

func BenchmarkCommands(b *testing.B) {
	bySize(b, "questions", 1, 200, func(b *testing.B, m *meter, size int) {
		var cases strings.Builder
		for n := range size {
			fmt.Fprintf(&cases, "[[case]]\nname = \"%d\"\nquestion = \"q%[1]d-0\"\ncontains = [\"Re: q%[1]d-0\"]\n", n)
		}
		path := filepath.Join(m.dir, "cases.toml")
		sim.Must(b, os.WriteFile(path, []byte(cases.String()), 0o600))
		m.measureCommand(b, "eval", words("eval", path))
		m.stdin = strings.Repeat("A question.\n", size)
		m.measureCommand(b, "chat", words("chat"))
		if size == 1 {
			m.measureCommand(b, "version", words("version"))
			m.measureCommand(b, "init", words("init", "--yes", "--force"))
		}
	})
}
