package extract

import (
	"context"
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
	pdfMemory  = 256 << 20
	pdfTimeout = 30 * time.Second
	pdfIdle    = 3 * time.Minute
)

// pdfEngine runs PDFium as WebAssembly, with no access to files or the network. Each document gets
// a fresh instance, so that it can neither see nor spoil another.
type pdfEngine struct {
	turn *semaphore.Weighted // guards the rest
	pool pdfium.Pool         // nil unless it was used lately
	idle *time.Timer
}

func newPDFEngine() *pdfEngine { return &pdfEngine{turn: semaphore.NewWeighted(1)} }

func (e *pdfEngine) read(ctx context.Context, data []byte) (Document, error) {
	return bounded(ctx, e.turn, 1, func() (Document, error) {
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
		killed := make(chan error)
		context.AfterFunc(ctx, func() { killed <- instance.Kill() })
		defer func() { cancel(); <-killed }()
		return readPDF(instance, data)
	})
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
		RuntimeConfig: wazero.NewRuntimeConfig().
			WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
			WithMemoryLimitPages(pdfMemory / wasmPage).
			WithCloseOnContextDone(true),
	})
	if err == nil {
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
