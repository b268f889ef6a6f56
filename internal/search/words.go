package search

import (
	"errors"
	"slices"

	"github.com/blevesearch/bleve/v2/analysis"
	"github.com/blevesearch/bleve/v2/document"
	"github.com/blevesearch/bleve/v2/index/scorch"
	index "github.com/blevesearch/bleve_index_api"
)

const (
	termsField = "terms"
	// A word in a title counts as this many in the text.
	titleWeight = 3
	// An index in memory may have so many segments, and one more for each so many passages.
	spareSegments, passagesPerSegment = 3, 100
)

// words is the inverted index, which also stores the passages. It uses bleve's engine, scorch,
// without the package above it, which starts goroutines when it is linked.
type words struct {
	engine index.Index
	queue  *index.AnalysisQueue
	onDisk bool

	segments int // the updates since it was last one segment
}

// startWords keeps the index in memory if path is "".
func startWords(path string) (w *words, err error) {
	queue := index.NewAnalysisQueue(1)
	defer func() {
		if w == nil {
			queue.Close()
		}
	}()
	engine, err := scorch.NewScorch(scorch.Name, map[string]any{"path": path, "bolt_timeout": lockWait.String()}, queue)
	if err != nil {
		return nil, err
	}
	if err := engine.Open(); err != nil {
		return nil, err
	}
	return &words{engine: engine, queue: queue, onDisk: path != ""}, nil
}

func (w *words) close() error {
	defer w.queue.Close()
	return w.engine.Close()
}

// update is not safe for concurrent use.
func (w *words) update(add []Passage, remove []string) error {
	kept, err := w.scattered(remove)
	if err != nil {
		return err
	}
	batch := index.NewBatch()
	for _, id := range remove {
		batch.Delete(id)
	}
	for _, p := range append(kept, add...) {
		if p.ID == "" {
			return errors.New("a passage has no id")
		}
		doc := document.NewDocument(p.ID)
		doc.AddField(document.NewTextFieldCustom(termsField, nil, nil, index.IndexField, analyzed(p)))
		for name, value := range p.stored() {
			doc.AddField(document.NewTextFieldCustom(name, nil, []byte(*value), index.StoreField, nil))
		}
		batch.Update(doc)
	}
	return w.engine.Batch(batch)
}

// scattered returns, now and then, all the passages that are to stay, so that they are written again
// as one segment. Each update makes a segment of some 200 KiB, and scorch merges only those on disk.
func (w *words) scattered(leaving []string) (kept []Passage, _ error) {
	if w.segments++; w.onDisk || w.segments <= spareSegments {
		return nil, nil
	}
	ids, err := w.ids()
	if err != nil || w.segments <= spareSegments+len(ids)/passagesPerSegment {
		return nil, err
	}
	for _, id := range ids {
		if slices.Contains(leaving, id) {
			continue
		}
		p, _, err := w.passage(id)
		if err != nil {
			return nil, err
		}
		kept = append(kept, p)
	}
	w.segments = 1
	return kept, nil
}

func (p *Passage) stored() map[string]*string {
	return map[string]*string{"scope": &p.Scope, "title": &p.Title, "text": &p.Text, "anchor": &p.Anchor}
}

// analyzed is a passage as the source of its own terms.
type analyzed Passage

func (p analyzed) Analyze([]byte) analysis.TokenStream {
	terms := slices.Concat([]string{scopeTerm(p.Scope)}, slices.Repeat(passageTerms(p.Title), titleWeight), passageTerms(p.Text))
	tokens, stream := make([]analysis.Token, len(terms)), make(analysis.TokenStream, len(terms))
	for i, term := range terms {
		tokens[i].Term, stream[i] = []byte(term), &tokens[i]
	}
	return stream
}

// scopeTerm is held by every passage of a scope. No text can yield it.
func scopeTerm(scope string) string { return "#" + scope }

func (w *words) passage(id string) (p Passage, found bool, err error) {
	r, err := w.engine.Reader()
	if err != nil {
		return p, false, err
	}
	defer func() { _ = r.Close() }()
	doc, err := r.Document(id)
	if err != nil || doc == nil {
		return p, false, err
	}
	p.ID = id
	stored := p.stored()
	doc.VisitFields(func(f index.Field) {
		if value := stored[f.Name()]; value != nil {
			*value = string(f.Value())
		}
	})
	return p, true, nil
}

func (w *words) ids() ([]string, error) {
	r, err := w.engine.Reader()
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	all, err := r.DocIDReaderAll()
	if err != nil {
		return nil, err
	}
	defer func() { _ = all.Close() }()
	var ids []string
	for {
		number, err := all.Next()
		if err != nil || number == nil {
			return ids, err
		}
		id, err := r.ExternalID(number)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
}
