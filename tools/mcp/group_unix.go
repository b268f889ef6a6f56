//go:build unix

package mcp

import (
	"os/exec"
	"syscall"
)

// guardScript waits for its input to close, which happens however we end, and then kills its group.
const guardScript = `trap '' TERM; read _; kill -s KILL 0`

// group is a child and all that it starts, such as the server that npx runs.
type group struct {
	id    int
	guard *exec.Cmd // nil where there is no shell
}

func startGroup(cmd *exec.Cmd) (*group, error) {
	cmd.SysProcAttr = groupLeader()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	g := &group{id: cmd.Process.Pid}
	// A parent-death signal reaches no grandchild, and only Linux has one. As a member of the
	// group, the guard also keeps its id from being used again before it is killed.
	guard := exec.Command("/bin/sh", "-c", guardScript)
	guard.Env, guard.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true, Pgid: g.id}
	if _, err := guard.StdinPipe(); err == nil && guard.Start() == nil { // guard holds the pipe until Wait
		g.guard = guard
	}
	return g, nil
}

func (g *group) terminate() { _ = syscall.Kill(-g.id, syscall.SIGTERM) }

func (g *group) kill() {
	_ = syscall.Kill(-g.id, syscall.SIGKILL)
	if g.guard != nil {
		_ = g.guard.Wait()
	}
}
