package doctor

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/docs"
	"bobbin/internal/extract"
	"bobbin/internal/pace"
	"bobbin/internal/phrase"
	"bobbin/tools"
	"bobbin/tools/mcp"
)

// readingTime is how long documents are read for. A large folder is left unfinished.
const readingTime = 20 * time.Second

// MCP connects to each server as the bot would, and so starts those that have a command.
func MCP(cfg config.Tools, transport http.RoundTripper) Check {
	return func(ctx context.Context) (findings []chat.Finding) {
		log := slog.New(slog.DiscardHandler)
		registry, err := tools.NewRegistry(cfg, unredacted, log)
		if err != nil {
			return finding(chat.Broken, "tools", "%v", err)
		}
		servers := mcp.New(cfg.MCP, registry, transport, log)
		defer beside(ctx, servers.Run)()
		health := servers.Health()
		for slices.ContainsFunc(health, untried) && pace.Sleep(ctx, 20*time.Millisecond) == nil {
			health = servers.Health()
		}
		for _, h := range health {
			findings = append(findings, server(h)...)
		}
		return findings
	}
}

func untried(h mcp.Health) bool { return !h.Connected && h.Error == "" }

func server(h mcp.Health) []chat.Finding {
	switch subject := "tools.mcp." + h.Name; {
	case untried(h):
		return finding(chat.Broken, subject, "%v", errPatience)
	case !h.Connected:
		return finding(chat.Broken, subject, "%s", h.Error)
	case h.Error != "":
		return finding(chat.Flawed, subject, "%s on offer, but %s", phrase.Count(h.Tools, "tool"), h.Error)
	case h.Tools == 0:
		return finding(chat.Flawed, subject, "connected, but no tool is on offer; check tools, and give it approvers, or name its reads in reads")
	default:
		return finding(chat.Sound, subject, "connected, with %s on offer", phrase.Count(h.Tools, "tool"))
	}
}

// Docs reads the documents into an index that it throws away. It embeds nothing.
func Docs(cfg map[string]config.Docs) Check {
	return func(ctx context.Context) (findings []chat.Finding) {
		if len(cfg) == 0 {
			return nil
		}
		dir, err := os.MkdirTemp("", "bobbin-doctor-")
		if err != nil {
			return finding(chat.Flawed, "docs", "not checked: %v; set TMPDIR to a folder that this user can write", err)
		}
		files := extract.New("", slog.New(slog.DiscardHandler))
		defer func() { _, _ = files.Close(), os.RemoveAll(dir) }()
		ctx, cancel := context.WithTimeout(ctx, readingTime)
		defer cancel()
		library := docs.New(cfg, dir, files, nil, unredacted, slog.New(slog.DiscardHandler))
		defer beside(ctx, library.Run)()
		finished := library.Ready(ctx) == nil && ctx.Err() == nil
		for _, h := range library.Health() {
			findings = append(findings, collection(h, finished)...)
		}
		return findings
	}
}

func collection(h docs.Health, finished bool) []chat.Finding {
	switch subject, pages := "docs."+h.Name, phrase.Count(h.Pages, "page"); {
	case h.Problem != "":
		return finding(chat.Broken, subject, "%s", h.Problem)
	case len(h.Skipped) > 0:
		return finding(chat.Flawed, subject, "%s read and %d skipped, such as %s: %s", pages, len(h.Skipped), h.Skipped[0].Path, h.Skipped[0].Reason)
	case !finished:
		return finding(chat.Flawed, subject, "not all read in %s; the bot reads on in the background", readingTime)
	case h.Pages == 0:
		return finding(chat.Flawed, subject, "it holds no Markdown, text, HTML or PDF; check its path")
	default:
		return finding(chat.Sound, subject, "%s read", pages)
	}
}

// beside runs a service until the returned function is called.
func beside(ctx context.Context, run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

// unredacted is for text that is never kept or shown. Run redacts the findings.
func unredacted(text string) string { return text }
