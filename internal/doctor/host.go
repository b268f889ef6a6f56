package doctor

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"bobbin/internal/chat"
	"bobbin/internal/config"
)

// File tries the store's file with open if there is one, and else sees whether it could be made.
// If running is set, the bot whose store it is has it open.
func File(path string, running bool, open func() error) Check {
	return func(context.Context) []chat.Finding {
		if running {
			return finding(chat.Sound, "store", "the running bot has %s open", path)
		}
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			if err := couldMake(path); err != nil {
				return finding(chat.Broken, "store", "%s cannot be made: %v; change store.path, or let this user write there", path, err)
			}
			return finding(chat.Sound, "store", "%s will be made at the first start", path)
		}
		if err := open(); err != nil {
			return finding(chat.Broken, "store", "%v", err)
		}
		return finding(chat.Sound, "store", "%s opens", path)
	}
}

// Database reports how a shared store opened, and how many nodes are running on it.
func Database(name string, nodes int, err error) Check {
	if err != nil {
		return Found(finding(chat.Broken, "store", "%v", err)...)
	}
	return Found(finding(chat.Sound, "store", "%s opens; nodes running on it: %d", name, nodes)...)
}

// Writable has the running bot try a write before a check of its store: one that opens may yet be full.
func Writable(store Check, write func(context.Context) error) Check {
	return func(ctx context.Context) []chat.Finding {
		if err := write(ctx); err != nil {
			return finding(chat.Broken, "store", "the running bot cannot write to it: %v; see that its disk has room and takes writes", err)
		}
		return store(ctx)
	}
}

// couldMake writes in the nearest folder above path that exists, since modes do not tell of read-only mounts.
func couldMake(path string) error {
	folder := filepath.Dir(path)
	trial, err := os.MkdirTemp(folder, ".bobbin-doctor-")
	switch {
	case err == nil:
		return os.Remove(trial)
	case errors.Is(err, fs.ErrNotExist) && folder != path:
		return couldMake(folder)
	}
	if bad, ok := errors.AsType[*fs.PathError](err); ok {
		bad.Path = folder
	}
	return err
}

// Console sees whether the console's address is free, or may be held by the running bot.
func Console(cfg config.Console, running bool) Check {
	return func(context.Context) []chat.Finding {
		if cfg.Listen == "" {
			return finding(chat.Sound, "console", "turned off")
		}
		address, err := net.ResolveTCPAddr("tcp", cfg.Listen)
		if err == nil && !running {
			var listener net.Listener
			if listener, err = net.ListenTCP("tcp", address); err == nil {
				err = listener.Close()
			}
		}
		switch {
		case err != nil:
			return finding(chat.Broken, "console", `%v; set console.listen to a free address, or to "" to turn the console off`, err)
		case !address.IP.IsLoopback() && cfg.URL == "":
			return finding(chat.Flawed, "console", "%s serves other machines in plain HTTP; put a proxy with TLS before it and set console.url, or listen on 127.0.0.1", cfg.Listen)
		case running:
			return finding(chat.Sound, "console", "the bot is running; `bot console` prints a link that logs in")
		}
		return finding(chat.Sound, "console", "%s is free", cfg.Listen)
	}
}
