package main

import (
	"fmt"
	"testing"

	"bobbin/internal/sim/modelsim"
	"bobbin/internal/sim/pgsim"
)

func TestMigrateCarriesThreadsAndAnOpenRequestIntoPostgreSQL(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		store := fmt.Sprintf("url = %q", pgsim.Database(t))
		written := b.addWrite("deploy", "asker")
		b.start()
		q := b.ask(1, "The code is quince.")
		b.expect(q, "Re: The code is quince.")
		b.model.Script(callThenEcho(call("deploy", `{"text":"medlar"}`)))
		b.ask(2, "Deploy.")
		request := b.awaitButton("Approve")
		contains(t, b.operate(1, "", "migrate"), "set store.url")
		b.tables["store"] = store
		contains(t, b.operate(1, "", "migrate"), "stop the bot first")
		b.stop()
		contains(t, b.operate(1, "", "run"), "run `bot migrate`", "remove the file")
		contains(t, b.operate(0, "", "migrate"), "Threads: 2 (1 unfinished)")
		contains(t, b.operate(1, "", "migrate"), "already has data")

		b.start()
		b.Press(2, request, "Approve")
		b.awaitShown("Re: Deploy.")
		contains(t, written.String(), "medlar")
		b.model.Script(modelsim.InTurn(modelsim.Reply{Text: "Quince."}))
		b.askIn(q, 1, "What is it?")
		b.expect(q, "Re: The code is quince.", "Quince.")
		contains(t, b.lastRequest().Raw, "The code is quince.")

		_, report, _ := b.command(t.Context(), "", "doctor")
		contains(t, report, "nodes running on it: 1")
		lacks(t, report, pgsim.Password)
		contains(t, b.operate(1, "", "backup", b.dir+"/copy"), "pg_dump")
		contains(t, b.operate(0, "", "export"), "quince", "medlar")
		contains(t, b.operate(0, "", "erase", "--yes", b.UserID(1)), "Threads changed: 1.", "write-ahead log", "delete that file")
		lacks(t, b.operate(0, "", "export"), "quince")
	})
}
