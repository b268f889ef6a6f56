package storetest

import (
	"encoding/json"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/llm"
	"bobbin/memory"
)

var (
	sampleTime   = time.Date(2027, 1, 2, 3, 4, 5, 6, time.UTC)
	samplePerson = chat.Person{ID: "ann", Name: "安", Zone: "Asia/Shanghai", Bot: true, Self: true, Elsewhere: true, Operator: true}
)

// SampleEntries returns a transcript that uses every stored field.
func SampleEntries() []memory.Entry {
	return []memory.Entry{
		{Seq: 1, Kind: memory.Asked, Turn: "m1", Time: sampleTime, Text: "北京 <b> \x00", Message: "m1", Author: samplePerson,
			Files: []chat.Attachment{{ID: "f", Name: "a.txt", Type: "text/plain", Size: 4, Pasted: true}}},
		{
			Seq: 2, Kind: memory.Acted, Turn: "m1", Time: sampleTime, Text: "A thought.", Cause: "a cause", Scheduled: true, Notes: []string{"a note"},
			Calls: []memory.Call{{
				Call:   llm.Call{ID: "c1", Name: "calc", Arguments: `{"expression":`, Cut: true, Result: "no"},
				Status: memory.Skipped, Took: time.Second, Sources: []string{"handbook"},
				Approval: memory.Approval{ID: "x", Until: sampleTime, Where: thread("a"), Message: "m4", Approvers: []string{"user:ann"}, By: samplePerson, At: sampleTime},
			}},
			Cites: []string{"test/cy"}, Echo: json.RawMessage(`{"signature":"x"}`), Usage: llm.Usage{Input: 3, Cached: 2, Output: 1, Cost: 7},
		},
	}
}

// SampleState returns a state that uses every stored field.
func SampleState() memory.State {
	step, retry, question := SampleEntries()[1], memory.Retry{Failures: 2, Wake: sampleTime}, chat.Question{ID: "m1", Topic: "北京"}
	step.Seq = 0
	return memory.State{
		Last: 2, View: memory.View{From: 2, Pinned: []uint64{1}}, Briefed: true, Asked: sampleTime, Founders: []string{"ann"},
		Summary: memory.Summary{Text: "So far.", Start: 1, End: 2, Retry: retry},
		Turn: &memory.Turn{
			ID: "m1", Asker: samplePerson, Asked: sampleTime, Began: sampleTime, Questions: []chat.Question{question},
			Steps: []memory.Entry{step}, Step: &step, Closing: true, Recovered: true, Resumes: 3, Retry: retry,
		},
		Parked: []*memory.Turn{{ID: "m0", First: 1, Shows: "calls", Queued: true, Quiet: true, Bare: true,
			Job: chat.Job{ID: "j", Recurring: true}, Searched: true, Unprompted: true, Found: true, Uncovered: true,
			Usage: llm.Usage{Input: 1}, Notes: []string{"a note"}, Pictures: true}},
		Readings: []memory.Reading{{Seq: 2, Tool: "search_docs", Source: "handbook"}}, Files: true,
		Help: &memory.Help{Since: sampleTime, Asker: "ann", Turn: "m1", First: 1, Uncovered: true, Called: true, Hushed: true, Solved: true, Thanked: true},
		Outbox: memory.Outbox{
			Posts: []memory.Post{{Where: thread("b"), Job: chat.Job{ID: "j"}, Others: []chat.Question{question}, Cites: []string{"test/cy"}, Message: chat.Message{
				Key: "k", Kind: chat.Answer, Text: "text", Literal: true, More: true, Question: question, After: "m2", Ping: []string{"user:bob"},
				Buttons: []chat.Button{{Label: "Stop", Action: "stop", Value: "m1"}}, File: &chat.File{Name: "a.md", Text: "all"},
			}}},
			Unsure: true, Last: "m2", Retry: retry,
		},
		Cards: []memory.Card{{Where: thread("b"), Turn: "m1", Question: question, ID: "m3", Unsure: true, Ended: true, Summary: "2 steps", Retry: retry}},
	}
}

// SampleFile returns a file that uses every stored field.
func SampleFile() memory.File {
	return memory.File{Message: "m1", ID: "f", Text: "北京", ImageType: "image/png", Image: []byte{0, 1}, Problem: "none"}
}

// SampleInput returns an input that uses every stored field. Its thread must have begun.
func SampleInput() memory.Input {
	direct := thread("a")
	direct.Direct = true
	return memory.Input{Kind: memory.Decision, Event: chat.Event{
		Kind: chat.Pressed, Thread: direct, ID: "p1", Alias: "twin", Author: samplePerson, Time: sampleTime, Text: "北京",
		Files: SampleEntries()[0].Files, Title: "A title", Job: chat.Job{ID: "j"}, Unasked: true,
		Addressed: true, Aside: true, Button: chat.Button{Label: "Deny", Action: "deny", Value: "x"},
	}}
}
