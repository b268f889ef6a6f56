package extract

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	pdfium "github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"golang.org/x/sync/semaphore"
)

const (
	pdfMemory  = 128 << 20
	pdfTimeout = 30 * time.Second
	pdfIdle    = time.Minute
)

// pdfEngine runs PDFium as WebAssembly, with no access to files or the network. Each document gets
// a fresh instance, so that it can neither see nor spoil another.
type pdfEngine struct {
	runtime func() wazero.RuntimeConfig
	folder  string // keeps the compiled code; "" for none
	log     *slog.Logger

	turn *semaphore.Weighted // guards the rest
	pool pdfium.Pool         // nil unless it was used lately
	code wazero.CompilationCache
	idle *time.Timer
}

func newPDFEngine(folder string, log *slog.Logger) *pdfEngine {
	return &pdfEngine{runtime: wazero.NewRuntimeConfig, folder: folder, log: log, turn: semaphore.NewWeighted(1)}
}

func (e *pdfEngine) read(ctx context.Context, data []byte) (Document, error) {
	doc, err := bounded(ctx, e.turn, 1, func() (Document, error) {
		if err := e.load(); err != nil {
			return Document{}, fmt.Errorf("starting the PDF engine: %w", err)
		}
		e.idle.Stop()
		defer e.idle.Reset(pdfIdle)
		instance, err := e.pool.GetInstanceWithContext(ctx)
		if err != nil {
			return Document{}, fmt.Errorf("starting the PDF engine: %w", err)
		}
		ctx, cancel := context.WithTimeout(ctx, pdfTimeout)
		killed := make(chan struct{})
		context.AfterFunc(ctx, func() {
			_ = instance.Kill() // unlike Close, it interrupts a call; the instance is gone even if it fails
			close(killed)
		})
		defer func() { cancel(); <-killed }()
		return readPDF(instance, data)
	})
	if errors.Is(err, ErrTooLarge) {
		debug.FreeOSMemory() // an instance that grew to its limit left several times that in copies
	}
	return doc, err
}

// load starts the engine. Compiling takes seconds and 300 MiB, so the code is kept for the next time.
func (e *pdfEngine) load() error {
	if e.pool != nil {
		return nil
	}
	if err := e.startFromFolder(); err != nil {
		if e.folder != "" {
			e.log.Warn("cannot use the PDF engine's cache, so the engine is compiled afresh; if this recurs, remove the folder", "folder", e.folder, "error", err)
		}
		if err := e.start(wazero.NewCompilationCache()); err != nil {
			return err
		}
	}
	debug.FreeOSMemory() // what the compiler has left
	e.idle = time.AfterFunc(pdfIdle, func() {
		_ = e.unload()       // it is dropped even if it fails to close
		debug.FreeOSMemory() // an idle process would take minutes to collect it
	})
	return nil
}

// startFromFolder leaves in the folder only code that works, and none of another version's.
func (e *pdfEngine) startFromFolder() error {
	if err := claimFolder(e.folder); err != nil {
		return err
	}
	code, err := wazero.NewCompilationCacheWithDir(e.folder)
	if err != nil {
		return err
	}
	before := e.keptCode()
	if err = e.start(code); err != nil || len(e.keptCode()) > len(before) {
		for _, name := range before {
			_ = os.Remove(filepath.Join(e.folder, name)) // it only takes room
		}
	}
	return err
}

// claimFolder makes a folder, and fails unless only this user can write there: what it holds is run.
func claimFolder(folder string) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	if info, err := os.Lstat(folder); err != nil || !info.IsDir() || !isPrivate(info) {
		return errors.New("it is not known to be a folder of this user's alone")
	}
	return nil
}

func (e *pdfEngine) keptCode() []string {
	names, _ := fs.Glob(os.DirFS(e.folder), "wazero-*/*") // the pattern is sound
	return names
}

func (e *pdfEngine) start(code wazero.CompilationCache) error {
	const wasmPage = 64 << 10
	pool, err := webassembly.Init(webassembly.Config{
		MaxTotal: 1,
		FSConfig: wazero.NewFSConfig(), // the default mounts the whole disk
		Stdout:   io.Discard,
		Stderr:   io.Discard,
		RuntimeConfig: e.runtime().
			WithCompilationCache(code).
			WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
			WithMemoryLimitPages(pdfMemory / wasmPage).
			WithCloseOnContextDone(true),
	})
	if err != nil {
		return errors.Join(err, code.Close(context.Background()))
	}
	e.pool, e.code = pool, code
	return nil
}

func (e *pdfEngine) unload() error {
	defer hold(e.turn, 1)()
	pool, code := e.pool, e.code
	if pool == nil {
		return nil
	}
	e.pool, e.code = nil, nil
	e.idle.Stop()
	return errors.Join(pool.Close(), code.Close(context.Background()))
}
