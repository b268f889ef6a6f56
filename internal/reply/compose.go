package reply

import (
	"slices"
	"strconv"
	"strings"

	"bobbin/internal/chat"
	"bobbin/internal/markdown"
	"bobbin/internal/phrase"
)

// Compose turns a reply whose text is Markdown into the messages that carry it. One that needs too
// many shows its start and its end, and comes whole as a file between them.
func (s *Speaker) Compose(reply chat.Message, notes ...string) []chat.Message {
	texts := markdown.Split(reply.Text, s.traits.Dialect)
	last := len(texts) - 1
	messages := parts(reply, s.withNotes(texts, notes))
	if s.traits.MaxParts == 0 || last < s.traits.MaxParts {
		return messages
	}
	file := inPlaceOf(messages[1], phrase.Attached)
	file.Kind, file.File = reply.Kind, &chat.File{Name: "answer.md", Text: reply.Text}
	return slices.Replace(messages, 1, last, file)
}

// exhibitMargin is kept free in an exhibit's message, for mentions and for a line on its outcome.
const exhibitMargin = 200

// Exhibit returns the messages that show a text exactly and whole, with m's own text as its heading:
// m alone if that is long enough, and otherwise a file before it.
func (s *Speaker) Exhibit(m chat.Message, name, text string) []chat.Message {
	m.Literal = true
	if whole := m.Text + "\n" + text; markdown.Len(whole) <= s.traits.LiteralLimit-exhibitMargin {
		m.Text = whole
		return []chat.Message{m}
	}
	file := chat.Message{
		Key: m.Key + "-file", Kind: m.Kind, Text: name, Literal: true, More: true, Question: m.Question,
		File: &chat.File{Name: name, Text: text},
	}
	m.Text += "\n" + phrase.SeeAbove.For(m.Text, name)
	return []chat.Message{file, m}
}

// List returns the messages that show lines exactly, under m's own text: a file if they are many.
func (s *Speaker) List(m chat.Message, name string, lines []string) []chat.Message {
	list := strings.Join(lines, "\n")
	texts := markdown.SplitPlain(m.Text+"\n"+list, s.traits.LiteralLimit)
	if m.Literal = true; s.traits.MaxParts == 0 || len(texts) <= s.traits.MaxParts {
		return parts(m, texts)
	}
	m.File = &chat.File{Name: name, Text: list}
	return []chat.Message{m}
}

// withNotes adds notes at the end. They are rendered apart, since a reply that was cut short may
// have left a code block open.
func (s *Speaker) withNotes(texts, notes []string) []string {
	dialect := s.traits.Dialect
	for _, note := range markdown.Split(strings.Join(notes, "\n"), dialect) {
		if last := len(texts) - 1; last >= 0 && (dialect.Limit == 0 || markdown.Len(texts[last]+note)+2 <= dialect.Limit) {
			texts[last] += "\n\n" + note
		} else {
			texts = append(texts, note)
		}
	}
	return texts
}

// reshape returns what to try in place of a message that the platform refused.
// Each form is plainer than the one before, and the last is nothing.
func (s *Speaker) reshape(m chat.Message) []chat.Message {
	switch {
	case m.File != nil && m.Kind == chat.Answer:
		return s.unattached(m)
	case m.File != nil:
		text := m.File.Text
		m.File = nil
		return parts(m, markdown.SplitPlain(text, s.traits.LiteralLimit))
	case !m.Literal:
		m.Literal = true
		return parts(m, markdown.SplitPlain(m.Text, s.traits.LiteralLimit))
	case m.Kind == chat.Answer:
		return []chat.Message{inPlaceOf(m, phrase.Unshowable)}
	}
	return nil
}

// unattached returns the middle of a long answer as messages, up to a number that is no flood.
func (s *Speaker) unattached(m chat.Message) []chat.Message {
	texts := markdown.Split(m.File.Text, s.traits.Dialect)
	texts = texts[1:max(1, len(texts)-1)]
	m.File, m.Literal = nil, false
	if most := 3 * s.traits.MaxParts; len(texts) > most {
		return slices.Concat(parts(m, texts[:most]), []chat.Message{inPlaceOf(m, phrase.NotAttached)})
	}
	return parts(m, texts)
}

// parts spreads a message over several, each with a key of its own.
func parts(whole chat.Message, texts []string) []chat.Message {
	messages := make([]chat.Message, len(texts))
	for i, text := range texts {
		m := whole
		m.Key, m.Text = whole.Key+"-"+strconv.Itoa(i), text
		if i < len(texts)-1 {
			m.More, m.Buttons = true, nil
		}
		messages[i] = m
	}
	return messages
}

func inPlaceOf(m chat.Message, p phrase.Phrase) chat.Message {
	return chat.Message{
		Key: m.Key + "-n", Kind: chat.Notice, Text: p.For(m.Question.Topic), Literal: true,
		More: m.More, Question: m.Question,
	}
}
