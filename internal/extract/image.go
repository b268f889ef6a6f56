package extract

import (
	"bytes"
	"context"
	"errors"
	"image"
	_ "image/gif" // for image.Decode
	"image/jpeg"
	"image/png"
	"time"

	"golang.org/x/image/draw"
	"golang.org/x/image/math/f64"
	_ "golang.org/x/image/webp" // for image.Decode

	"bobbin/internal/llm"
)

const (
	// Providers scale down what is larger.
	maxSide       = 1568
	maxImageBytes = 1 << 20

	// maxPixels, a little over a phone's largest photo, bounds one picture and all that are being decoded.
	maxPixels      = 52_000_000
	parallelImages = 4
	decodeTimeout  = 15 * time.Second
)

// Image returns a PNG, JPEG, GIF (its first frame) or WebP as a PNG or JPEG of at most 1,568 pixels
// a side and 1 MiB. It fails at once with ErrUnsupported if data is none of these.
func (e *Extractor) Image(ctx context.Context, data []byte) (llm.Image, error) {
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	pixels := int64(size.Width) * int64(size.Height)
	switch {
	case errors.Is(err, image.ErrFormat):
		return llm.Image{}, ErrUnsupported
	case err != nil:
		return llm.Image{}, damaged(err)
	case pixels == 0:
		return llm.Image{}, damaged("it has no pixels")
	case pixels > maxPixels || len(data) > maxInput:
		return llm.Image{}, ErrTooLarge
	}
	share := max(pixels, maxPixels/parallelImages)
	return bounded(ctx, e.pixels, share, func() (llm.Image, error) { return convert(ctx, data, format) })
}

// convert decodes even what it passes through, since a provider would refuse a damaged picture.
func convert(ctx context.Context, data []byte, format string) (llm.Image, error) {
	ctx, cancel := context.WithTimeout(ctx, decodeTimeout)
	defer cancel()
	picture, _, err := image.Decode(interruptible{ctx, bytes.NewReader(data)})
	switch {
	case ctx.Err() != nil:
		return llm.Image{}, ErrTooLarge
	case err != nil:
		return llm.Image{}, damaged(err)
	}
	turn, size := upright, picture.Bounds().Size()
	if format == "jpeg" {
		turn = exifOrientation(data)
	}
	if (format == "png" || format == "jpeg") && turn == upright && max(size.X, size.Y) <= maxSide && len(data) <= maxImageBytes {
		return llm.Image{Type: "image/" + format, Data: data}, nil
	}
	return encode(fit(picture, turn), format != "jpeg")
}

// fit draws a picture upright, on white, and no larger than maxSide.
func fit(picture image.Image, turn orientation) image.Image {
	from := picture.Bounds()
	scale := min(1, maxSide/float64(max(from.Dx(), from.Dy())))
	w, h := max(1, int(float64(from.Dx())*scale+0.5)), max(1, int(float64(from.Dy())*scale+0.5))
	sx, sy := float64(w)/float64(from.Dx()), float64(h)/float64(from.Dy())
	x := [3]float64{sx, 0, -sx * float64(from.Min.X)}
	y := [3]float64{0, sy, -sy * float64(from.Min.Y)}
	if turn.transpose {
		x, y, w, h = y, x, h, w
	}
	if turn.flipX {
		x = [3]float64{-x[0], -x[1], float64(w) - x[2]}
	}
	if turn.flipY {
		y = [3]float64{-y[0], -y[1], float64(h) - y[2]}
	}
	to := image.NewRGBA(image.Rect(0, 0, w, h))
	draw.Draw(to, to.Rect, image.White, image.Point{}, draw.Src)
	// Scale is quicker, but takes hundreds of megabytes for a photo.
	draw.BiLinear.Transform(to, f64.Aff3{x[0], x[1], x[2], y[0], y[1], y[2]}, picture, from, draw.Over, nil)
	return to
}

// encode prefers PNG for what may be a screenshot, whose text JPEG would blur.
func encode(picture image.Image, sharp bool) (llm.Image, error) {
	var out bytes.Buffer
	if sharp && png.Encode(&out, picture) == nil && out.Len() <= maxImageBytes {
		return llm.Image{Type: "image/png", Data: out.Bytes()}, nil
	}
	for _, quality := range []int{85, 60, 25} {
		out.Reset()
		if jpeg.Encode(&out, picture, &jpeg.Options{Quality: quality}) == nil && out.Len() <= maxImageBytes {
			return llm.Image{Type: "image/jpeg", Data: bytes.Clone(out.Bytes())}, nil
		}
	}
	return llm.Image{}, ErrTooLarge
}
