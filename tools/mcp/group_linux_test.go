package mcp

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"bobbin/internal/sim"
)

func awaitDeath(t *testing.T, p *os.Process) {
	t.Helper()
	t.Cleanup(func() { _ = p.Kill() })
	sim.Await(t, "the process to end", func() bool {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.Pid))
		return err != nil || strings.Contains(string(stat), ") Z ")
	})
}

func TestAClingingGrandchildEndsWithRun(t *testing.T) {
	t.Parallel()
	b := start(t, stdio(t, "wraps"))
	b.awaitUp()
	grandchild := b.process()
	b.stop()
	awaitDeath(t, grandchild)
	if names := b.names(); len(names) > 0 {
		t.Errorf("%v are still offered", names)
	}
}

func TestAClingingGrandchildEndsWhenWeAreKilled(t *testing.T) {
	if os.Getenv("AS_BOT") != "" {
		b := start(t, stdio(t, "wraps"))
		b.awaitUp()
		fmt.Println(b.process().Pid)
		time.Sleep(time.Minute)
	}
	t.Parallel()
	bot := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	bot.Env = append(os.Environ(), "AS_BOT=1", "TMPDIR="+t.TempDir())
	out, _ := bot.StdoutPipe()
	if err := bot.Start(); err != nil {
		t.Fatal(err)
	}
	pid, _ := bufio.NewReader(out).ReadString('\n')
	_ = bot.Process.Kill()
	_ = bot.Wait()
	awaitDeath(t, findProcess(t, pid))
}

func TestAFrozenServerIsReplaced(t *testing.T) {
	t.Parallel()
	b := start(t, stdio(t, "behaves"), func(d *timing) { d.poll, d.answer = 100*time.Millisecond, 2*time.Second })
	b.awaitUp()
	s := b.all[0]
	s.mu.Lock()
	frozen := s.conn.process.cmd.Process
	s.mu.Unlock()
	_ = frozen.Signal(syscall.SIGSTOP)
	awaitDeath(t, frozen)
	b.want("s_echo", `{}`, `{}`)
}
