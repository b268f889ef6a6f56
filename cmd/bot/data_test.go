package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bobbin/internal/sim"
	"bobbin/internal/sim/modelsim"
)

// operate runs a command beside the bot, checks its exit status, and returns all that it wrote.
func (b *bot) operate(status int, stdin string, args ...string) string {
	b.t.Helper()
	var out output
	p := b.process(args...)
	p.stdin, p.stdout, p.stderr = strings.NewReader(stdin), &out, &out
	if got := p.main(b.t.Context()); got != status {
		b.t.Fatalf("%q exited with status %d: %s", args, got, &out)
	}
	return out.String()
}

// runningOrNot has two people talk in a thread, and then tries a command with the bot in each state.
func runningOrNot(t *testing.T, test func(t *testing.T, b *bot, thread sim.Message)) {
	t.Parallel()
	for state, platform := range map[string]string{"running": "slack", "stopped": "discord"} {
		t.Run(state, func(t *testing.T) {
			t.Parallel()
			b := newBot(t, platform)
			b.model.Script(callThenEcho(call("remember", `{"fact":"The code is quince."}`)))
			b.start()
			q := b.ask(1, "Note that the code is quince.")
			b.awaitShown("Re: Note")
			b.model.Script(echo)
			b.askIn(q, 2, "Hello medlar.")
			b.awaitShown("Re: Hello medlar.")
			b.Say(sim.Post{Person: 2, Direct: true, Text: "Privately, sorb."})
			b.awaitShown("Re: Privately")
			if state == "stopped" {
				b.stop()
			}
			test(t, b, q)
		})
	}
}

func TestARestoredBackupGoesOnWithAThread(t *testing.T) {
	runningOrNot(t, func(t *testing.T, b *bot, q sim.Message) {
		backup := filepath.Join(t.TempDir(), "backup.db")
		sim.Must(t, os.WriteFile(backup, []byte("an older one"), 0o644))
		contains(t, b.operate(1, "", "backup", b.storePath()), "is the store itself")
		contains(t, b.operate(1, "", "backup", b.dir), "not a regular file")
		b.operate(0, "", "backup", backup)
		if info, err := os.Stat(backup); err != nil || info.Mode() != 0o600 {
			t.Errorf("the backup is %v, %v", info, err)
		}
		b.stop()
		sim.Must(t, os.Rename(backup, b.storePath()))
		b.start()
		b.askIn(q, 1, "And now?")
		b.awaitShown("Re: And now?")
		contains(t, b.lastRequest().Raw, "Note that the code is quince.", "Re: Hello medlar.")
		b.expectRequests(5)
	})
}

func TestEraseLeavesNoWordInTheFile(t *testing.T) {
	runningOrNot(t, func(t *testing.T, b *bot, q sim.Message) {
		contains(t, b.operate(1, "", "erase", b.UserID(1)), "nothing was erased")
		contains(t, b.operate(1, "", "erase", "--yes", "slak/"+b.UserID(1)), `"slak"`)
		contains(t, b.operate(1, "", "erase", "--yes", "@ann"), "by their id")
		contains(t, b.storeFile(), "quince")
		contains(t, b.operate(0, "y\n", "erase", b.UserID(1)), "Facts removed: 1.")
		lacks(t, b.storeFile(), "quince")
		contains(t, b.storeFile(), "sorb")
		contains(t, b.operate(0, "", "erase", "--yes", b.UserID(1)), "Threads changed: 0. Facts removed: 0.")

		if !b.Connected() {
			b.start()
		}
		b.askIn(q, 2, "What is the code?")
		b.awaitShown("Re: What is the code?")
		lacks(t, b.lastRequest().Raw, "quince")
	})
}

func TestABareIdIsTakenOnEveryPlatform(t *testing.T) {
	t.Parallel()
	for name := range platforms {
		if _, on, err := new(wiring).identify("U1"); !slices.Contains(on, name) {
			t.Errorf("%s is not among %q: %v", name, on, err)
		}
	}
}

func TestEraseEndsARunningTurnAndWithdrawsARequest(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		written := b.addWrite("deploy", "asker")
		b.model.Script(callThenEcho(call("deploy", `{"text":"quince"}`)))
		b.start()
		parked := b.ask(1, "Deploy quince.")
		b.awaitButton("Approve")
		b.model.Script(modelsim.InTurn(modelsim.Reply{Hang: true}))
		running := b.ask(1, "Think of quince.")
		b.awaitRequests(2)
		b.await("a thinking message", func() bool { return len(b.replies(running)) > 0 })
		b.model.Script(echo)
		b.askIn(running, 2, "My turn.")

		b.operate(0, "", "erase", "--yes", b.UserID(1))
		b.expect(parked)
		b.expect(running, "Re: My turn.")
		b.stop()
		lacks(t, b.storeFile()+b.lastRequest().Raw+written.String(), "quince")
	})
}

func TestExportWritesEveryonesOrOnePersons(t *testing.T) {
	runningOrNot(t, func(t *testing.T, b *bot, _ sim.Message) {
		all, types := b.operate(0, "", "export"), map[string]int{}
		for text := range strings.Lines(all) {
			var line struct{ Type string }
			sim.Must(t, json.Unmarshal([]byte(text), &line))
			types[line.Type]++
		}
		if types["thread"] != 2 || types["entry"] != 7 || types["fact"] != 1 {
			t.Errorf("exported %v", types)
		}
		path := filepath.Join(b.dir, "one.jsonl")
		b.operate(0, "", "export", "--person", b.UserID(1), path)
		own, err := os.ReadFile(path)
		sim.Must(t, err)
		contains(t, string(own), `"text":"Note that`, "Re: Note", `"type":"fact"`)
		lacks(t, string(own), "medlar", "sorb")
		contains(t, b.operate(1, "", "export", "--person", ""), "by their id")
	})
}

func TestExportHasFilesAndApprovals(t *testing.T) {
	t.Parallel()
	b := newBot(t, "slack")
	b.addWrite("publish", "asker")
	b.model.Script(callThenEcho(call("publish", `{}`)))
	b.start()
	b.Say(sim.Post{Person: 1, Mention: true, Text: "Publish.", Files: []sim.File{{Name: "plan.txt", Data: []byte("quince")}}})
	b.Press(1, b.awaitButton("Approve"), "Approve")
	b.awaitShown("Re: ")
	contains(t, b.operate(0, "", "export", "--person", "slack/"+b.UserID(1)), `"text":"quince"`, `"key":"log/approval/`)
	if other := b.operate(0, "", "export", "--person", b.UserID(2)); other != "" {
		t.Errorf("a bystander's export is %s", other)
	}
	b.operate(0, "", "erase", "--yes", b.UserID(1))
	contains(t, b.operate(0, "", "export"), `"key":"log/approval/`)
	lacks(t, b.storeFile(), "quince", "plan.txt")
}

func TestCommandsMakeNoStoreAndNoFileWhereThereIsNone(t *testing.T) {
	t.Parallel()
	b := newBot(t, "")
	for _, args := range [][]string{{"backup", filepath.Join(b.dir, "copy")}, {"export"}, {"erase", "--yes", "U1"}} {
		contains(t, b.operate(1, "", args...), "found no store")
	}
	if files, _ := os.ReadDir(b.dir); len(files) != 1 {
		t.Errorf("beside the config are %v", files)
	}
}

func TestTheBotRunsWithoutItsSocket(t *testing.T) {
	t.Parallel()
	b := newBot(t, "slack")
	b.tables["store"] = `path = "` + strings.Repeat("n", 250) + `"` // no longer name can be made of it
	b.start()
	b.expect(b.ask(1, "Hello."), "Re: Hello.")
	contains(t, b.log.String(), "could not make the control socket")
	contains(t, b.operate(1, "", "export"), "is in use, but no bot answers")
}
