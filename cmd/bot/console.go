package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"bobbin/adapters/web"
	"bobbin/internal/cluster"
	"bobbin/internal/console"
	"bobbin/internal/control"
	"bobbin/internal/journal"
)

const loginHandler = "log in"

type consoleCommand struct{}

func (consoleCommand) Run(ctx context.Context, w *wiring) error {
	if w.config.Console.Listen == "" {
		return errors.New(`the console is off: set console.listen, as to "127.0.0.1:8321", and restart the bot`)
	}
	err := w.callBot(ctx, loginHandler, w.stdout)
	if errors.Is(err, control.ErrUnreachable) {
		return fmt.Errorf("no bot is running on %s: start it, and run this as its user and with its --config", w.config.Store.Path)
	}
	return err
}

func printLoginLink(server *console.Console) control.Handler {
	return func(ctx context.Context, _ string, out io.Writer) error {
		link, err := server.LoginLink(ctx)
		if err == nil {
			_, err = fmt.Fprintln(out, link)
		}
		return err
	}
}

// openConsole takes the console's address, and adds its chat and API to the agent's platforms.
func (w *wiring) openConsole(a *assembly) (*console.Console, error) {
	site, answers := web.New(), journal.Answers{Store: a.Store}
	parts := console.Parts{
		Config: w.config, Store: a.Store, Live: a.Live, Tools: a.Tools, Servers: a.servers, Library: a.library, Platforms: a.services,
		Reach: a.clients[""].Reach, Chat: site.Console(answers), Redact: a.Redact, Log: w.log,
	}
	if token := w.config.Console.APIToken; token != "" {
		parts.API = site.API(token, answers)
	}
	a.Platforms = append(a.Platforms, cluster.NewRelay(site, peersOf(a.Store), w.log))
	return console.Listen(parts)
}

// announce says where the console is. Only a person at a terminal is given a link that logs in.
func (w *wiring) announce(ctx context.Context, server *console.Console) {
	w.log.Info("serving the console; `bot console` prints a link that logs in", "address", server.URL())
	// A container's first process may have a terminal, and yet all that it writes is kept as its log.
	if file, ok := w.stderr.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) || os.Getpid() == 1 {
		return
	}
	link, err := server.LoginLink(ctx)
	if err != nil {
		w.log.Warn("could not make a login link", "error", err)
		return
	}
	fmt.Fprintf(w.stderr, "\n  Open the console with this link. It works once, within %.0f minutes.\n\n  %s\n\n", console.LinkLife.Minutes(), link)
}
