package docs

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"
)

// BenchmarkLibrary indexes the folder in BOBBIN_DOCS once, asks the questions in testdata, and
// reports the figures in docs/memory.md. Run it with -benchtime 400x.
func BenchmarkLibrary(b *testing.B) {
	folder := os.Getenv("BOBBIN_DOCS")
	if folder == "" {
		b.Skip("set BOBBIN_DOCS to a folder of documents")
	}
	questions := questions(b)
	w := newWorld(b, nil)
	w.publish(folder, "", "")
	first := timed(w.start)
	again := timed(func() { w.stop(); w.start() })
	var took []time.Duration
	for i := 0; b.Loop(); i++ {
		took = append(took, timed(func() { w.ask(questions[i%len(questions)].text) }))
	}
	slices.Sort(took)
	health := w.library.Health()[0]
	debug.FreeOSMemory()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	for unit, value := range map[string]float64{
		"pages": float64(health.Pages), "passages": float64(health.Passages), "skipped": float64(len(health.Skipped)),
		"index-s": first.Seconds(), "restart-s": again.Seconds(), "disk-MiB": size(w.cache) / (1 << 20),
		"p50-ms": took[len(took)/2].Seconds() * 1000, "p95-ms": took[len(took)*95/100].Seconds() * 1000,
		"heap-MiB": float64(memory.HeapAlloc) / (1 << 20), "top1-%": w.share(questions, 1), "top5-%": w.share(questions, 5),
	} {
		b.ReportMetric(value, unit)
	}
	status, _ := os.ReadFile("/proc/self/status") // only Linux has it
	b.Log(regexp.MustCompile(`(VmHWM|RssAnon|RssFile):.*`).FindAllString(string(status), -1))
}

type question struct {
	text  string
	pages []string
}

func questions(b *testing.B) (all []question) {
	data, err := os.ReadFile("testdata/postgresql-15.tsv")
	if err != nil {
		b.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		if text, pages, ok := strings.Cut(line, "\t"); ok {
			all = append(all, question{text, strings.Fields(pages)})
		}
	}
	return all
}

// share is the percentage of questions with a right page among the first n passages that the model sees.
func (w *world) share(questions []question, n int) float64 {
	right := 0
	for _, q := range questions {
		found := links(w.ask(q.text))
		if slices.ContainsFunc(found[:min(n, len(found))], func(link string) bool {
			page, _, _ := strings.Cut(filepath.Base(link), "#")
			return slices.Contains(q.pages, page)
		}) {
			right++
		} else if n > 1 && testing.Verbose() {
			fmt.Println("missed:", q.text, found)
		}
	}
	return 100 * float64(right) / float64(len(questions))
}

func timed(f func()) time.Duration {
	start := time.Now()
	f()
	return time.Since(start)
}

func size(dir string) (bytes float64) {
	_ = filepath.WalkDir(dir, func(name string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(name); err == nil {
			bytes += float64(info.Size())
		}
		return nil
	})
	return bytes
}
