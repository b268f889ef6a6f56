// Command demo runs the real bot with a scripted model, for a reader who has no account anywhere.
// Run it in a clone: go run ./examples/demo
package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

const welcome = `
Bobbin is running with a SCRIPTED model. Open this link, which logs in once:

  %s
Try these in the chat:

%s

Enter prints a new link. Ctrl-C stops the demo and removes all that it stored.
`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, os.Stdin, os.Stdout)
	failed := err != nil && ctx.Err() == nil
	if stop(); failed {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, in io.Reader, out io.Writer) (err error) {
	dir, err := os.MkdirTemp("", "bobbin-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	services := startServices()
	defer services.close()

	b := bot{program: filepath.Join(dir, "bot"), config: filepath.Join(dir, "config.toml")}
	if runtime.GOOS == "windows" {
		b.program += ".exe"
	}
	if err := os.WriteFile(b.config, []byte(services.config), 0o600); err != nil {
		return err
	}
	fmt.Fprintln(out, "Building the bot, which takes a minute or two the first time...")
	if text, err := exec.CommandContext(ctx, "go", "build", "-o", b.program, "bobbin/cmd/bot").CombinedOutput(); err != nil {
		return fmt.Errorf("build the bot; run the demo from inside a clone: %w\n%s", err, text)
	}
	return b.serve(ctx, in, out)
}

// bot is the built program.
type bot struct{ program, config string }

// command keeps the reader's own tokens from the bot, or the scripted model would answer in their chat.
func (b bot) command(ctx context.Context, name string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, b.program, "--config", b.config, name)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		return !slices.Contains([]string{"TMPDIR", "TEMP", "TZ", "SYSTEMROOT"}, name)
	})
	return cmd
}

// serve runs the bot until it exits or ctx ends.
func (b bot) serve(ctx context.Context, in io.Reader, out io.Writer) error {
	child := b.command(ctx, "run")
	child.Stderr = struct{ io.Writer }{os.Stderr} // not as a terminal, to which it would print a link of its own
	if err := child.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- child.Wait() }()
	entered := make(chan struct{})
	go func() { // a read cannot be cancelled, so this ends with the process
		for lines := bufio.NewScanner(in); lines.Scan(); {
			entered <- struct{}{}
		}
	}()

	for retry := time.After(0); ; {
		select {
		case err := <-exited:
			return fmt.Errorf("the bot has stopped: %w", cmp.Or(err, errors.New("it was told to")))
		case <-retry:
		case <-entered:
		}
		if link, err := b.command(ctx, "console").Output(); err == nil {
			fmt.Fprintf(out, welcome, link, questions)
		} else {
			retry = time.After(100 * time.Millisecond) // it is still starting
		}
	}
}
