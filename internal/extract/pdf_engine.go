package extract

import (
	"context"
	"errors"
	"fmt"
	"io"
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
	pdfIdle    = 3 * time.Minute
)

// pdfEngine runs PDFium as WebAssembly, with no access to files or the network. Each document gets
// a fresh instance, so that it can neither see nor spoil another.
type pdfEngine struct {
	runtime func() wazero.RuntimeConfig

	turn *semaphore.Weighted // guards the rest
	pool pdfium.Pool         // nil unless it was used lately
	idle *time.Timer
}

func newPDFEngine() *pdfEngine {
	return &pdfEngine{runtime: wazero.NewRuntimeConfig, turn: semaphore.NewWeighted(1)}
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

func (e *pdfEngine) load() (err error) {
	if e.pool != nil {
		return nil
	}
	const wasmPage = 64 << 10
	e.pool, err = webassembly.Init(webassembly.Config{
		MaxTotal: 1,
		FSConfig: wazero.NewFSConfig(), // the default mounts the whole disk
		Stdout:   io.Discard,
		Stderr:   io.Discard,
		RuntimeConfig: e.runtime().
			WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
			WithMemoryLimitPages(pdfMemory / wasmPage).
			WithCloseOnContextDone(true),
	})
	if err == nil {
		debug.FreeOSMemory() // the compiler leaves hundreds of megabytes
		e.idle = time.AfterFunc(pdfIdle, func() {
			_ = e.unload()       // it is dropped even if it fails to close
			debug.FreeOSMemory() // an idle process would take minutes to collect it
		})
	}
	return err
}

func (e *pdfEngine) unload() error {
	defer hold(e.turn, 1)()
	pool := e.pool
	if pool == nil {
		return nil
	}
	e.pool = nil
	e.idle.Stop()
	return pool.Close()
}
