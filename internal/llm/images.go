package llm

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

const (
	// imageTokens is what an image counts for. Providers count its pixels, each in its own way.
	imageTokens = 1600
	maxImages   = 10
	// After this many attempts, images are taken to be the cause of a server's internal error.
	attemptsWithImages = 3

	unseen = "[Left out: %d image(s), which you cannot see. Say so if the answer depends on them.]"
)

// textOnly matches a refusal of all images, and not one of a single bad picture.
var textOnly = regexp.MustCompile(`not (a )?(multi-?modal|vision|vlm)|text-only|mmproj|only supported by certain models|` +
	`(not|n't|endpoints found that) support (images|vision|multi-?modal|image.(input|url|content))|` +
	`(image.inputs?|images|vision|multi-?modal)( is| are)? not (supported|enabled)|required for image input|` +
	`unknown variant .{1,3}(image_url|input_image)|content.{0,3} must be a string`)

// hide sends fewer images if a refusal may be about those that were sent.
// A picture that one provider cannot read then costs a conversation nothing but itself and older ones.
func (p *profile) hide(f *failure, sent int) {
	switch {
	case f.status == 0 || f.status == http.StatusTooManyRequests && f.retry:
	case textOnly.MatchString(f.body):
		p.quirks |= noVision
	case f.ofRequest && !f.retry, strings.Contains(f.body, "image"):
		p.sight = sent / 2
	}
}

// visible returns how many images a request may show. They leave a quarter of the room to text.
func (b *builder) visible() int {
	if !b.endpoint.Vision || b.quirks.has(noVision) {
		return 0
	}
	return min(b.sight, b.room()*3/4/imageTokens)
}

func countImages(history []Message) (n int) {
	for _, m := range history {
		if m.Role != Assistant {
			n += len(m.Images)
		}
	}
	return n
}

// blind tells whether a request that shows some number of images keeps any from the model that it
// is being asked about, or all of them.
func blind(history []Message, shown int) bool {
	return countImages(history[turnStart(history):]) > shown || shown == 0 && countImages(history) > 0
}

// show gives a user's step its images, but for a note in place of the first hidden ones.
func (s *step) show(images []Image, hidden int) {
	hidden = min(max(hidden, 0), len(images))
	if s.images = images[hidden:]; hidden > 0 {
		s.text = strings.TrimPrefix(s.text+"\n"+fmt.Sprintf(unseen, hidden), "\n")
	}
}

// part is a piece of a message that has images.
type part struct {
	Type  string `json:"type"`
	Text  string `json:"text,omitempty"`
	Image any    `json:"image_url,omitempty"`
}

// content returns a step's text, or its parts if it has images. Without data it is only to be measured.
func (s *step) content(responses, data bool) any {
	if len(s.images) == 0 {
		return s.text
	}
	var parts []part
	switch {
	case s.text == "":
	case responses:
		parts = append(parts, part{Type: "input_text", Text: s.text})
	default:
		parts = append(parts, part{Type: "text", Text: s.text})
	}
	for _, image := range s.images {
		url := "data:" + image.Type + ";base64,"
		if data {
			url += base64.StdEncoding.EncodeToString(image.Data)
		}
		if responses {
			parts = append(parts, part{Type: "input_image", Image: url})
		} else {
			parts = append(parts, part{Type: "image_url", Image: map[string]string{"url": url}})
		}
	}
	return parts
}
