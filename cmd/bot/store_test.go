package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"bobbin/internal/sim"
	"bobbin/internal/sim/pgsim"
)

func TestRunWaitsForADatabaseThatIsAwayButNotForAWrongPassword(t *testing.T) {
	t.Parallel()
	db, b := pgsim.Start(t), newBot(t, "slack")
	b.tables["store"] = fmt.Sprintf("url = %q", strings.Replace(db.URL(), pgsim.Password, "wrong", 1))
	contains(t, b.operate(1, "", "run"), "check the user and password")

	b.tables["store"] = fmt.Sprintf("url = %q", db.URL())
	b.put("data/bot.db", "") // doctor opens the store as the bot does
	b.diagnose("FAIL +store: .*bot migrate")
	sim.Must(t, os.Remove(b.storePath()))

	db.Stop()
	const fix = "check that PostgreSQL is running"
	contains(t, b.operate(1, "", "export"), fix)
	run := func() (stop func()) {
		var log output
		p := b.process("run")
		p.stderr = &log
		stop = sim.Go(t, func(ctx context.Context) {
			if status := p.main(ctx); status != 0 || strings.Count(log.String(), fix) != 1 {
				t.Errorf("status %d: %s", status, &log)
			}
		})
		b.await("the warning", func() bool { return strings.Contains(log.String(), fix) })
		return stop
	}
	run()() // stopped while it waits
	defer run()()
	db.Resume()
	b.await("the bot to connect", b.Connected)
	b.expect(b.ask(1, "Back?"), "Re: Back?")
}
