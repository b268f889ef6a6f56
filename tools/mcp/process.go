package mcp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"bobbin/internal/config"
	"bobbin/tools"
)

const (
	exitWait  = time.Second            // after its input closes, and again after it is asked to end
	drainWait = 250 * time.Millisecond // for output that its own children keep open
)

// inherited is all that a child gets of our environment, in upper case.
var inherited = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ", "LANG", "LANGUAGE", "LC_*", "XDG_*_HOME",
	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS",
	"APPDATA", "LOCALAPPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "PATHEXT", "PROCESSOR_ARCHITECTURE",
	"PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE",
}

func environment(ours []string, configured map[string]string) []string {
	env := []string{} // nil would pass on everything
	for _, entry := range ours {
		name, value, _ := strings.Cut(entry, "=")
		name = strings.ToUpper(name)
		password := strings.HasSuffix(name, "_PROXY") && strings.Contains(value, "@")
		if tools.Match(inherited, name) && !password {
			env = append(env, entry)
		}
	}
	for name, value := range configured {
		env = append(env, name+"="+value) // the last of a name counts
	}
	return env
}

// process is a server that we run. It stands in for the SDK's CommandTransport, which ends only
// the direct child and does not survive a stray line of output.
type process struct {
	cmd      *exec.Cmd
	group    *group
	stdin    io.WriteCloser
	messages *io.PipeReader // ends once the process has
	output   *output
	exited   chan struct{}
}

func startProcess(cfg config.MCPServer, out *output, cut func(error)) (*process, error) {
	cmd := exec.Command(cfg.Command, cfg.Args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = cfg.Dir, environment(os.Environ(), cfg.Env), drainWait
	messages, forward := io.Pipe()
	stderr := &lines{limit: maxOutputLine, each: out.note}
	stdout := &lines{limit: maxMessage, each: func(line []byte) {
		switch {
		case len(line) == maxMessage:
			cut(errTooLarge)
			_ = forward.Close() // or a later message might be read before the cut is felt
		case slices.Contains([]byte("{["), line[0]) && bytes.Contains(line, []byte(`"jsonrpc"`)) && json.Valid(line):
			_, _ = forward.Write(line) // fails only once the connection is over
		default:
			out.note(line)
		}
	}}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	p := &process{cmd: cmd, messages: messages, output: out, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		defer close(p.exited)
		// Linux sends the parent-death signal when the thread that started the child ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := p.start()
		if started <- err; err == nil {
			_ = cmd.Wait() // explain reads the outcome from cmd
			stderr.flush()
			stdout.flush()
			_ = forward.Close()
		}
	}()
	if err := <-started; err != nil {
		<-p.exited
		return nil, fault{"the server could not be started: " + err.Error(), "install it, or correct command and dir"}
	}
	return p, nil
}

func (p *process) start() (err error) {
	if p.stdin, err = p.cmd.StdinPipe(); err == nil {
		p.group, err = startGroup(p.cmd)
	}
	return err
}

// stop ends the process and all that it started, gently at first, and waits for it.
func (p *process) stop() {
	_ = p.stdin.Close()
	_ = p.messages.Close()
	for _, next := range []func(){p.group.terminate, p.group.kill} {
		select {
		case <-p.exited:
		case <-time.After(exitWait):
		}
		next()
	}
	<-p.exited
}

// explain words the end of a stopped process for the operator.
func (p *process) explain(cause error) error {
	fix := "check args and env, and see its output in the debug log"
	if f, ok := errors.AsType[fault](cause); ok && f != errEnded {
		cause, fix = f, f.fix
	} else if state := p.cmd.ProcessState; !state.Success() || errors.Is(cause, io.EOF) {
		cause = fmt.Errorf("the server ended (%v)", state)
	}
	return fmt.Errorf("%w; %s", cause, fix)
}
