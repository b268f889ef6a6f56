package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	slackgo "github.com/slack-go/slack"

	"bobbin/internal/chat"
)

var errExternal = errors.New("the file is kept outside Slack")

// file is a file as Slack describes it. One shared by Slack Connect comes as a stub with only an id.
type file struct {
	ID, Name, Title string
	Type            string `json:"mimetype"`
	Size            int64
	External        bool   `json:"is_external"`
	ViewURL         string `json:"url_private"`
	DownloadURL     string `json:"url_private_download"`
}

func (f file) link() string { return cmp.Or(f.DownloadURL, f.ViewURL) }

func (f file) attachment() chat.Attachment {
	return chat.Attachment{ID: f.ID, Name: cmp.Or(f.Name, f.Title, f.ID), Type: f.Type, Size: f.Size}
}

// allFiles returns the message's files, and those of the messages that it shares.
func (m *message) allFiles() []file {
	files := slices.Clip(m.Files)
	for _, a := range m.Attachments {
		for _, f := range a.Files {
			if a.Shared && !slices.ContainsFunc(files, func(other file) bool { return other.ID == f.ID }) {
				files = append(files, f)
			}
		}
	}
	return files
}

// describe returns what a message lately said of a file, or else asks Slack.
func (a *Adapter) describe(ctx context.Context, id string) (file, error) {
	return a.files.Load(ctx, id, func() (file, error) {
		var reply struct {
			slackgo.SlackResponse
			File file
		}
		err := a.fetch(ctx, "files.info", url.Values{"file": {id}}, &reply, &reply.SlackResponse)
		return reply.File, err
	})
}

// describeStubs returns files with a name, type and size for as many stubs as it can at once.
func (a *Adapter) describeStubs(ctx context.Context, files []chat.Attachment) []chat.Attachment {
	if len(files) == 0 {
		return files
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	files = slices.Clone(files)
	for i, stub := range files {
		if stub.Name != stub.ID {
			continue
		}
		if f, err := a.describe(ctx, stub.ID); err == nil && f.ID == stub.ID {
			files[i] = f.attachment()
		}
	}
	return files
}

// Download implements chat.Platform. It fails with Later or with Refused.
func (a *Adapter) Download(ctx context.Context, _ chat.Thread, _ chat.MessageID, attached chat.Attachment, limit int64) ([]byte, error) {
	data, err := a.download(ctx, attached, limit)
	if err == nil {
		return data, nil
	}
	err = fmt.Errorf("download %s: %w", attached.ID, err)
	failure, status := chat.Classify(err).Failure, statusOf(err)
	closed := unauthorized(err) || slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusGone}, status)
	if !closed && (failure == chat.Later || failure == chat.Unsure) {
		return nil, later(err)
	}
	return nil, refused(err)
}

func (a *Adapter) download(ctx context.Context, attached chat.Attachment, limit int64) ([]byte, error) {
	if attached.Size > limit {
		return nil, refused(chat.ErrTooLarge)
	}
	f, err := a.describe(ctx, attached.ID)
	switch {
	case err != nil:
		return nil, err
	case f.External:
		return nil, refused(errExternal)
	case f.Size > limit:
		return nil, refused(chat.ErrTooLarge)
	}
	return a.getFile(ctx, f, limit)
}
