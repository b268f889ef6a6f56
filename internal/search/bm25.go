package search

import (
	"context"
	"math"
	"slices"

	index "github.com/blevesearch/bleve_index_api"
)

// bleve's own BM25 takes the number of distinct terms for the passages' total length, the root of a
// term's frequency and the square of its rarity. So scores are worked out here, from its postings.
const (
	k1 = 1.2
	b  = 0.75
	// A passage with less than this share of the best score has only some common word of the query.
	leastShare = 0.25
)

// rank returns the ids of the n best passages. Those outside the scopes have no effect on any score.
func (w *words) rank(ctx context.Context, query string, scopes []string, n int) ([]string, error) {
	terms := queryTerms(query)
	if len(terms) == 0 {
		return nil, nil
	}
	r, err := w.engine.Reader()
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	s := scoring{reader: r}
	for _, scope := range scopes {
		if err := s.admit(ctx, scope); err != nil {
			return nil, err
		}
	}
	s.scores = make([]float64, len(s.lengths))
	for _, term := range terms {
		if err := s.add(ctx, term); err != nil {
			return nil, err
		}
	}
	return s.top(n)
}

// scoring is one search. Its slices are indexed by the engine's numbers for passages.
type scoring struct {
	reader       index.IndexReader
	lengths      []float32 // in terms; 0 outside the scopes
	count, total float64   // of lengths
	scores       []float64
}

func (s *scoring) admit(ctx context.Context, scope string) error {
	return s.postings(ctx, scopeTerm(scope), func(number int, p *index.TermFieldDoc) {
		if missing := number + 1 - len(s.lengths); missing > 0 {
			s.lengths = append(s.lengths, make([]float32, missing)...)
		}
		length := 1 / (p.Norm * p.Norm)
		s.lengths[number], s.count, s.total = float32(length), s.count+1, s.total+length
	})
}

func (s *scoring) add(ctx context.Context, term string) error {
	var found []match[int]
	err := s.postings(ctx, term, func(number int, p *index.TermFieldDoc) {
		if number < len(s.lengths) && s.lengths[number] > 0 {
			frequency, length := float64(p.Freq), float64(s.lengths[number])*s.count/s.total
			found = append(found, match[int]{number, frequency / (frequency + k1*(1-b+b*length))})
		}
	})
	rarity := math.Log(1 + (s.count-float64(len(found))+0.5)/(float64(len(found))+0.5))
	for _, m := range found {
		s.scores[m.id] += rarity * m.score
	}
	return err
}

func (s *scoring) postings(ctx context.Context, term string, visit func(number int, p *index.TermFieldDoc)) error {
	list, err := s.reader.TermFieldReader(ctx, []byte(term), termsField, true, true, false)
	if err != nil {
		return err
	}
	defer func() { _ = list.Close() }()
	for reused := new(index.TermFieldDoc); ; {
		p, err := list.Next(reused)
		if err != nil || p == nil {
			return err
		}
		visit(int(p.ID.Value()), p)
	}
}

func (s *scoring) top(n int) ([]string, error) {
	if len(s.scores) == 0 {
		return nil, nil
	}
	var matches []match[int]
	least := slices.Max(s.scores) * leastShare
	for number, score := range s.scores {
		if score <= least {
			continue
		}
		if matches = append(matches, match[int]{number, score}); len(matches) > 2*n {
			matches = best(matches, n)
			least = matches[n-1].score
		}
	}
	var ids []string
	for _, m := range best(matches, n) {
		id, err := s.reader.ExternalID(index.NewIndexInternalID(nil, uint64(m.id)))
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}
