package discordsim

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"strings"

	"bobbin/internal/sim"
)

// call is a REST request, with its body read and the ids in its path looked up.
type call struct {
	*http.Request
	body    body
	files   []sim.File
	guild   *guild
	channel *channel
	message *message // nil if the channel has no such message
}

// body has the fields of every request's JSON.
type body struct {
	Content         *string          `json:"content"`
	Flags           *int             `json:"flags"`
	Components      *[]row           `json:"components"`
	Nonce           string           `json:"nonce"`
	EnforceNonce    bool             `json:"enforce_nonce"`
	AllowedMentions *allowedMentions `json:"allowed_mentions"`
	Reference       *struct {
		MessageID       string `json:"message_id"`
		FailIfNotExists *bool  `json:"fail_if_not_exists"`
	} `json:"message_reference"`

	Name                string `json:"name"`
	AutoArchiveDuration int    `json:"auto_archive_duration"`
	Archived            *bool  `json:"archived"`
	Type                int    `json:"type"`
}

// apply changes the fields of a message that were sent. Discord trims the content.
func (b body) apply(m *message) {
	if b.Content != nil {
		m.content = strings.TrimSpace(*b.Content)
	}
	if b.Flags != nil {
		m.flags = *b.Flags
	}
	if b.Components != nil {
		m.rows = *b.Components
	}
}

// read decodes the body. A request whose sender died halfway is dropped.
func (c *call) read() error {
	data, err := io.ReadAll(c.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	kind, params, _ := mime.ParseMediaType(c.Header.Get("Content-Type"))
	switch {
	case len(data) == 0 && kind == "":
		return nil
	case kind == "application/json":
		return json.Unmarshal(data, &c.body)
	}
	for parts := multipart.NewReader(bytes.NewReader(data), params["boundary"]); ; {
		part, err := parts.NextPart()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if data, _ := io.ReadAll(part); part.FormName() != "payload_json" {
			c.files = append(c.files, sim.File{Name: part.FileName(), Data: data})
		} else if err := json.Unmarshal(data, &c.body); err != nil {
			return err
		}
	}
}
