package search

import (
	"iter"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/bleve/v2/analysis"
	"github.com/blevesearch/bleve/v2/analysis/lang/en"
	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/unicode/norm"
)

const (
	maxTerms = 64  // of a query
	maxWord  = 100 // bytes; a longer one is data
	// joiners hold a name together, as in max_connections, os.path and don't.
	joiners = "_.'"

	// What a Chinese question says besides its subject.
	fillerCharacters = "的了吗呢吧啊是在有和与或我你您他她它们这那哪几个什么怎请把被也都就很要能会不"
	fillerPairs      = "如何 可以 多少 是否 怎样 为何 请问 一下 一个 应该 需要 没有 关于 知道 告诉"
)

var stopWords = sync.OnceValue(func() analysis.TokenMap {
	stop := analysis.NewTokenMap()
	_ = stop.LoadBytes(en.EnglishStopWords) // it reads from memory
	stop.LoadLine("can will just please also")
	return stop
})

// passageTerms returns the terms under which a text is indexed. Scripts without spaces give each
// character and each pair of neighbours.
func passageTerms(text string) []string {
	var terms []string
	for run, spaceless := range runs(text) {
		if !spaceless {
			terms = appendWord(terms, run)
			continue
		}
		chars := strings.Split(run, "")
		terms = append(terms, chars...)
		for i := 1; i < len(chars); i++ {
			terms = append(terms, chars[i-1]+chars[i])
		}
	}
	return terms
}

// queryTerms returns the distinct terms to look for.
func queryTerms(text string) []string {
	if text == strings.ToUpper(text) && strings.Contains(text, " ") {
		text = strings.ToLower(text) // shouting makes no abbreviations
	}
	var all, terms []string
	for run, spaceless := range runs(text) {
		if spaceless {
			all = appendPairs(all, strings.Split(run, ""))
		} else {
			all = appendWord(all, run)
		}
	}
	for _, term := range all {
		if len(terms) < maxTerms && !slices.Contains(terms, term) {
			terms = append(terms, term)
		}
	}
	return terms
}

// appendPairs adds the pairs that are not mere filler, and any character that stands alone in filler.
func appendPairs(terms, chars []string) []string {
	filler := make([]bool, len(chars)+2) // of chars[i] at i+1, so that both ends count as filler
	filler[0], filler[len(chars)+1] = true, true
	for i, char := range chars {
		filler[i+1] = strings.Contains(fillerCharacters, char)
		if i > 0 && strings.Contains(fillerPairs, chars[i-1]+char) {
			filler[i], filler[i+1] = true, true
		}
	}
	for i, char := range chars {
		if filler[i] && !filler[i+1] && filler[i+2] {
			terms = append(terms, char)
		}
		if i > 0 && (!filler[i] || !filler[i+1]) {
			terms = append(terms, chars[i-1]+char)
		}
	}
	return terms
}

// appendWord adds a word's stem, or a joined name and the stems of its parts.
func appendWord(terms []string, word string) []string {
	word = strings.Trim(word, joiners)
	lower := strings.ToLower(word)
	abbreviation := len(word) > 1 && word == strings.ToUpper(word) // IT, WHO, HAVING
	switch {
	case word == "", len(word) > maxWord, stopWords()[lower] && !abbreviation:
		return terms
	case strings.HasSuffix(lower, "'s"):
		return appendWord(terms, word[:len(word)-2])
	case !strings.ContainsAny(word, joiners):
		env := snowballstem.NewEnv(lower)
		english.Stem(env)
		return append(terms, env.Current())
	}
	for part := range strings.FieldsFuncSeq(word, func(r rune) bool { return strings.ContainsRune(joiners, r) }) {
		terms = appendWord(terms, part)
	}
	return append(terms, lower)
}

type script int

const (
	separator script = iota
	spaced
	unspaced
)

func scriptOf(r rune) script {
	switch {
	case r >= utf8.RuneSelf && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai)):
		return unspaced
	case unicode.IsLetter(r), unicode.IsDigit(r), strings.ContainsRune(joiners, r), unicode.IsMark(r) && !unicode.Is(unicode.Variation_Selector, r):
		return spaced
	}
	return separator
}

// runs yields each word, and each stretch of a script that has no spaces, telling which it is.
func runs(text string) iter.Seq2[string, bool] {
	text = strings.ReplaceAll(norm.NFKC.String(text), "’", "'") + " "
	return func(yield func(string, bool) bool) {
		start, current := 0, separator
		for i, r := range text {
			next := scriptOf(r)
			if next == current {
				continue
			}
			if current != separator && !yield(text[start:i], current == unspaced) {
				return
			}
			start, current = i, next
		}
	}
}
