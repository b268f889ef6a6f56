package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bobbin/adapters/web"
	"bobbin/agent"
	"bobbin/internal/control"
	"bobbin/internal/export"
	"bobbin/internal/journal"
	"bobbin/internal/pace"
	"bobbin/memory/bolt"
)

// reachTries is how often a command looks for a bot that is starting or stopping. Each try waits for the lock.
const reachTries = 8

type backupCommand struct {
	File string `arg:"" help:"Where to write the copy."`
}

func (c backupCommand) Run(ctx context.Context, w *wiring) error {
	if w.config.Store.URL != "" {
		return errors.New("the store is in PostgreSQL, which has its own tools for this: run pg_dump --format=custom on the database at store.url")
	}
	return w.writeFile(c.File, func(out io.Writer) error { return w.call(ctx, "backup", "", out) })
}

type exportCommand struct {
	File   string  `arg:"" optional:"" help:"Where to write. Default: standard output."`
	Person *string `help:"Only this person's: an id, or platform/id." placeholder:"PERSON"`
}

func (c exportCommand) Run(ctx context.Context, w *wiring) error {
	var person string
	if c.Person != nil {
		if person = *c.Person; person == "" { // an unset shell variable must not mean everyone
			return errNobody
		}
	}
	write := func(out io.Writer) error { return w.call(ctx, "export", person, out) }
	if c.File == "" || c.File == "-" {
		return write(w.stdout)
	}
	return w.writeFile(c.File, write)
}

type eraseCommand struct {
	Person string `arg:"" help:"An id, or platform/id."`
	Yes    bool   `short:"y" help:"Do not ask for confirmation."`
}

func (c eraseCommand) Run(ctx context.Context, w *wiring) error {
	if !c.Yes {
		fmt.Fprintf(w.stderr, "Erase %s from %s? This cannot be undone. [y/N] ", c.Person, w.storeName())
		answer, _ := bufio.NewReader(w.stdin).ReadString('\n') // no answer is a no
		if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
			return errors.New("nothing was erased: answer y, or pass --yes")
		}
	}
	return w.call(ctx, "erase", c.Person, w.stdout)
}

// handlers returns the work of the commands, for whichever process has the store open.
func (w *wiring) handlers(store store) control.Handlers {
	handlers := control.Handlers{
		"export": func(ctx context.Context, person string, out io.Writer) error {
			if person == "" {
				return export.All(ctx, store, out)
			}
			id, platforms, err := w.identify(person)
			if err != nil {
				return err
			}
			return export.Of(ctx, store, export.Person{ID: id, Platforms: platforms}, out)
		},
		writeHandler: func(ctx context.Context, _ string, _ io.Writer) error { return journal.TryWrite(ctx, store) },
		"erase":      func(ctx context.Context, person string, out io.Writer) error { return w.erase(ctx, store, person, out) },
	}
	if file, ok := store.(*bolt.Store); ok {
		handlers["backup"] = func(_ context.Context, _ string, out io.Writer) error { return file.Backup(out) }
	}
	return handlers
}

func (w *wiring) erase(ctx context.Context, store store, person string, out io.Writer) error {
	id, platforms, err := w.identify(person)
	if err != nil {
		return err
	}
	var threads, removed int
	for _, platform := range platforms {
		changed, gone, err := agent.Erase(ctx, store, platform, id)
		if err != nil {
			return err
		}
		threads, removed = threads+changed, removed+gone
	}
	if err := store.Wipe(ctx); err != nil {
		return err
	}
	did, caveat := w.wiping()
	_, err = fmt.Fprintf(out, "Erased %s and %s. Threads changed: %d. Facts removed: %d.\n%s", person, did, threads, removed, caveat)
	return err
}

var errNobody = errors.New("name a person by their id on the platform, such as U024BE7LH or slack/U024BE7LH")

// identify returns whom an argument names. A bare id is taken on every platform.
func (w *wiring) identify(person string) (id string, platforms []string, _ error) {
	platforms = w.knownPlatforms()
	named, id, qualified := strings.Cut(person, "/")
	if !qualified {
		id = person
	}
	switch {
	case id == "" || strings.ContainsAny(id, "/@<> "):
		return "", nil, errNobody
	case !qualified:
		return id, platforms, nil
	case !slices.Contains(platforms, named):
		return "", nil, fmt.Errorf("there is no platform %q: name one of %q", named, platforms)
	}
	return id, []string{named}, nil
}

// knownPlatforms goes beyond the config, since threads outlast a platform's place there.
func (w *wiring) knownPlatforms() []string {
	names := []string{"discord", "slack", web.Name}
	for _, service := range w.services() { // so that a new one cannot be forgotten while it is in use
		names = append(names, service.Traits().Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// call runs a handler on the store: here, or in the bot if that has it locked.
func (w *wiring) call(ctx context.Context, name, argument string, out io.Writer) error {
	path := w.config.Store.Path
	if w.config.Store.URL == "" {
		if err := w.findFile(); err != nil {
			return err
		}
	}
	for try := 1; ; try++ {
		store, err := w.openStore(ctx)
		if err == nil {
			return errors.Join(w.handlers(store).Call(ctx, name, argument, out), store.Close())
		} else if !errors.Is(err, bolt.ErrInUse) {
			return err
		}
		if err = control.Call(ctx, w.controlPath(), name, argument, out); !errors.Is(err, control.ErrUnreachable) {
			return err
		}
		if try == reachTries {
			return fmt.Errorf("the store %s is in use, but %w: run this as the bot's user, or stop what has it open", path, err)
		}
		if err := pace.Sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
}

// writeFile makes a file that only this user can read, whole or not at all.
func (w *wiring) writeFile(path string, write func(io.Writer) error) error {
	if existing, err := os.Stat(path); err == nil {
		if live, err := os.Stat(w.config.Store.Path); err == nil && os.SameFile(existing, live) {
			return fmt.Errorf("%s is the store itself: name another file", path)
		}
		if !existing.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file: name a file to write", path)
		}
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-")
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	if err = errors.Join(write(draft), draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	folder, err := os.Open(filepath.Dir(path)) // whose sync makes the new name durable
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
