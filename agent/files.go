package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"bobbin/internal/chat"
	"bobbin/internal/extract"
	"bobbin/internal/pace"
	"bobbin/internal/phrase"
	"bobbin/memory"
)

const (
	// filesShown is how many of a thread's latest attachments the model is shown.
	filesShown    = 10
	downloadTries = 3
)

type fileID struct {
	message chat.MessageID
	id      string
}

type attachment struct {
	chat.Attachment
	message chat.MessageID
}

// attachments returns those of some entries, the latest first.
func attachments(entries []memory.Entry) (all []attachment) {
	for _, e := range slices.Backward(entries) {
		for _, a := range e.Files {
			all = append(all, attachment{a, e.Message})
		}
	}
	return all
}

// readFiles returns the latest attachments in view. Each is downloaded once, when a turn first needs
// it, and that turn's answer says so if it could not be read.
func (s *session) readFiles(ctx context.Context, turn *memory.Turn, entries []memory.Entry) (map[fileID]memory.File, error) {
	all, files := attachments(entries), map[fileID]memory.File{}
	for _, a := range all[:min(len(all), filesShown)] {
		file, found, err := s.Store.File(ctx, s.lease.Thread, a.message, a.ID)
		if err == nil && !found {
			file, err = s.readFile(ctx, turn, a)
		}
		if err != nil {
			return nil, err
		}
		files[fileID{a.message, a.ID}] = file
	}
	return files, nil
}

func (s *session) readFile(ctx context.Context, turn *memory.Turn, a attachment) (memory.File, error) {
	s.show(ctx, turn, "📎 "+label(a.Name))
	file := memory.File{Message: a.message, ID: a.ID}
	var failure error
	if err := s.during(ctx, func(ctx context.Context) error {
		failure = s.fetchFile(ctx, s.platform, s.lease.Thread, a, &file)
		return nil
	}); err != nil {
		return file, err
	}
	if failure != nil {
		s.log.Info("could not read an attachment", "message", a.message, "error", failure)
		why, limit, topic := excuseFor(failure), fmt.Sprintf("%d MiB", s.Config.Tools.MaxFileMB), turn.Questions[0].Topic
		file.Problem = why.For("", limit)
		note(turn, phrase.Unread.For(topic, "`"+label(a.Name)+"`", why.For(topic, limit)))
	}
	turn.Pictures = turn.Pictures || file.Image != nil
	s.change.Files = append(s.change.Files, file)
	return file, s.commit(ctx)
}

func (a *Agent) fetchFile(ctx context.Context, p chat.Platform, t chat.Thread, from attachment, into *memory.File) error {
	limit := int64(a.Config.Tools.MaxFileMB) << 20
	if from.Size > limit {
		return chat.ErrTooLarge
	}
	if !a.downloads.acquire(ctx) {
		return ctx.Err()
	}
	defer a.downloads.release()
	data, err := p.Download(ctx, t, from.message, from.Attachment, limit)
	for tries := 1; tries < downloadTries && chat.Passing(err) && !errors.Is(err, chat.ErrTooLarge); tries++ {
		if err = pace.Sleep(ctx, readRetry.After(tries)); err == nil {
			data, err = p.Download(ctx, t, from.message, from.Attachment, limit)
		}
	}
	if err != nil {
		return err
	}
	if image, err := a.Files.Image(ctx, data); !errors.Is(err, extract.ErrUnsupported) {
		into.ImageType, into.Image = image.Type, image.Data
		return err
	}
	document, err := a.Files.Text(ctx, extract.Source{Name: from.Name, Type: from.Type, Data: data})
	into.Text = a.Redact(document.Text)
	return err
}

func excuseFor(err error) phrase.Phrase {
	for cause, excuse := range map[error]phrase.Phrase{
		chat.ErrTooLarge: phrase.FileTooLarge, extract.ErrTooLarge: phrase.FileTooLarge,
		extract.ErrUnsupported: phrase.FileUnsupported, extract.ErrNoText: phrase.FileEmpty,
		extract.ErrDamaged: phrase.FileDamaged, extract.ErrEncoding: phrase.FileEncoding,
	} {
		if errors.Is(err, cause) {
			return excuse
		}
	}
	return phrase.FileUnavailable
}
