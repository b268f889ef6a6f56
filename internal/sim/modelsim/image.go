package modelsim

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
)

// imageTokens is what an image counts for in the usage that a Server reports.
const imageTokens = 1000

// Image is a picture in a request.
type Image struct {
	Type string
	Data []byte
}

// Images returns the images of all messages, oldest first.
func (r Request) Images() (all []Image) {
	for _, m := range r.Messages {
		all = append(all, m.Images...)
	}
	return all
}

// TextOnly returns a script that refuses any request with an image, and leaves the rest to script.
func TextOnly(script func(Request) Reply) func(Request) Reply {
	return func(r Request) Reply {
		if len(r.Images()) > 0 {
			return Failure(http.StatusBadRequest, "invalid_request_error", "Invalid content type. image_url is only supported by certain models.")
		}
		return script(r)
	}
}

// parseImage reads an address, which chat completions wraps in an object and the Responses API does not.
func parseImage(kind string, raw json.RawMessage) (Image, error) {
	var address struct{ URL string }
	var into any = &address
	if kind == "input_image" {
		into = &address.URL
	}
	if err := json.Unmarshal(raw, into); err != nil {
		return Image{}, err
	}
	header, encoded, _ := strings.Cut(address.URL, ";base64,")
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(data) == 0 || header != "data:image/png" && header != "data:image/jpeg" {
		return Image{}, errors.New("an image is not an inline PNG or JPEG")
	}
	return Image{strings.TrimPrefix(header, "data:"), data}, nil
}
