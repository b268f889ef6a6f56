// Command bot is Bobbin, a self-hosted agent for Slack and Discord.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // askers' time zones, on a host that has no database of them

	"github.com/alecthomas/kong"
)

type commandLine struct {
	Config configPath `help:"The config file. Default: config.toml, if there is one." placeholder:"FILE"`

	ShowVersion bool `name:"version" help:"Print the version."`

	Run  runCommand  `cmd:"" default:"1" help:"Answer in Slack and Discord. This is the default."`
	Chat chatCommand `cmd:"" help:"Talk to the same agent in this terminal."`
	Eval evalCommand `cmd:"" help:"Put test questions to the agent and its model, and check the answers."`

	Console consoleCommand `cmd:"" help:"Print a link that logs in to the running bot's console, once."`

	Init    initCommand    `cmd:"" help:"Write a config, and say what to do next."`
	Doctor  doctorCommand  `cmd:"" help:"Check the set-up, and say how to fix what is wrong."`
	Version versionCommand `cmd:"" help:"Print the version."`

	Backup backupCommand `cmd:"" help:"Copy the store to a file."`
	Export exportCommand `cmd:"" help:"Write threads, facts and the record of approvals as JSON Lines."`
	Erase  eraseCommand  `cmd:"" help:"Remove a person's words from the store and from its file."`

	Migrate migrateCommand `cmd:"" help:"Copy the file at store.path into the empty PostgreSQL database at store.url."`
}

// configPath is the value of --config, which may be empty.
type configPath string

// process is what the program is given from outside.
type process struct {
	args           []string
	env            func(string) (string, bool)
	stdin          io.Reader
	stdout, stderr io.Writer
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal does not wait for running turns
	os.Exit(process{os.Args[1:], os.LookupEnv, os.Stdin, os.Stdout, os.Stderr}.main(ctx))
}

// main runs a command and returns the exit status.
func (p process) main(ctx context.Context) int {
	var line commandLine
	parser := kong.Must(&line, kong.Name("bot"), kong.Writers(p.stdout, p.stderr),
		kong.Description("Bobbin, a self-hosted agent for Slack and Discord."))
	command, err := parser.Parse(p.args)
	if err != nil {
		fmt.Fprintf(p.stderr, "bot: %v; see bot --help\n", err)
		return 2
	}
	if line.ShowVersion {
		line.Version.print(p)
		return 0
	}
	if err := p.execute(ctx, command, line.Config); err != nil {
		fmt.Fprintln(p.stderr, "bot:", err)
		return 1
	}
	return 0
}

// execute loads the config only for a command whose Run takes a *wiring.
func (p process) execute(ctx context.Context, command *kong.Context, path configPath) error {
	var w *wiring
	command.BindTo(ctx, (*context.Context)(nil))
	err := command.BindToProvider(func() (_ *wiring, err error) {
		w, err = newWiring(p, string(path))
		return w, err
	})
	if err == nil {
		err = command.Run(p, path)
	}
	if w == nil {
		return err
	}
	if w.transport.CloseIdleConnections(); err != nil {
		return errors.New(w.secrets.Redact(err.Error()))
	}
	return nil
}
