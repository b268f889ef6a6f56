package extract

import (
	"bytes"
	"encoding/base64"
	"errors"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"slices"
	"testing"

	"golang.org/x/image/draw"
)

// marked is a white picture whose top left quarter is black.
func marked(w, h int) image.Image {
	picture := image.NewGray(image.Rect(0, 0, w, h))
	draw.Draw(picture, picture.Rect, image.White, image.Point{}, draw.Src)
	draw.Draw(picture, image.Rect(0, 0, w/2, h/2), image.Black, image.Point{}, draw.Src)
	return picture
}

func saved(format string, picture image.Image) []byte {
	var out bytes.Buffer
	switch format {
	case "png":
		_ = png.Encode(&out, picture)
	case "gif":
		_ = gif.Encode(&out, picture, nil)
	default:
		_ = jpeg.Encode(&out, picture, nil)
	}
	return out.Bytes()
}

func converted(t *testing.T, data []byte) (image.Image, string) {
	t.Helper()
	got, err := extractor(t).Image(t.Context(), data)
	if err != nil {
		t.Fatal(err)
	}
	picture, format, err := image.Decode(bytes.NewReader(got.Data))
	if err != nil || got.Type != "image/"+format || len(got.Data) > maxImageBytes {
		t.Fatalf("%d bytes of %s called %s: %v", len(got.Data), format, got.Type, err)
	}
	return picture, format
}

func dark(c color.Color) bool { return color.GrayModel.Convert(c).(color.Gray).Y < 128 }

func TestPicturesComeOutInAFormThatProvidersTake(t *testing.T) {
	t.Parallel()
	webp, _ := base64.StdEncoding.DecodeString("UklGRhoAAABXRUJQVlA4TA0AAAAvAAAAEAcQERGIiP4HAA==") // one clear pixel
	for name, c := range map[string]struct {
		data   []byte
		format string
		size   image.Point
	}{
		"GIF":       {saved("gif", marked(40, 20)), "png", image.Pt(40, 20)},
		"WebP":      {webp, "png", image.Pt(1, 1)},
		"wide PNG":  {saved("png", marked(3136, 40)), "png", image.Pt(1568, 20)},
		"thin JPEG": {saved("jpeg", marked(2, 8000)), "jpeg", image.Pt(1, 1568)},
		"heavy PNG": {saved("png", &image.NRGBA{Pix: noise(4 * 640 * 640), Stride: 4 * 640, Rect: image.Rect(0, 0, 640, 640)}), "jpeg", image.Pt(640, 640)},
		"clear PNG": {saved("png", image.NewNRGBA(image.Rect(0, 0, 3136, 4))), "png", image.Pt(1568, 2)},
	} {
		picture, format := converted(t, c.data)
		if format != c.format || picture.Bounds().Size() != c.size || name != "heavy PNG" && dark(picture.At(c.size.X-1, c.size.Y-1)) {
			t.Errorf("%s: got a %s of %v", name, format, picture.Bounds())
		}
	}
}

func TestSmallPicturesPassThrough(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"png", "jpeg"} {
		data := saved(format, marked(40, 20))
		if got, err := extractor(t).Image(t.Context(), data); !bytes.Equal(got.Data, data) {
			t.Errorf("%s was changed: %v", format, err)
		}
	}
}

func TestPhotosAreTurnedUpright(t *testing.T) {
	t.Parallel()
	plain := saved("jpeg", marked(40, 20))
	for tag, corner := range map[byte]image.Point{1: {0, 0}, 2: {39, 0}, 3: {39, 19}, 4: {0, 19}, 5: {0, 0}, 6: {19, 0}, 7: {19, 39}, 8: {0, 39}} {
		exif := append([]byte("\xff\xe1\x00\x1eExif\x00\x00MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00"), tag, 0, 0)
		picture, _ := converted(t, slices.Concat(plain[:2], exif, plain[2:]))
		if !dark(picture.At(corner.X, corner.Y)) || (picture.Bounds().Dx() == 20) != (tag >= 5) {
			t.Errorf("orientation %d: the mark is not at %v of %v", tag, corner, picture.Bounds())
		}
	}
}

func TestBadPicturesAreRefused(t *testing.T) {
	t.Parallel()
	whole := saved("png", marked(40, 20))
	for data, want := range map[string]error{
		"":                                    ErrUnsupported,
		"<svg></svg>":                         ErrUnsupported,
		string(whole[:20]):                    ErrDamaged,
		string(whole[:len(whole)-20]):         ErrDamaged,
		"GIF89a\xff\xff\xff\xff\x00\x00\x00;": ErrTooLarge,
	} {
		if _, err := extractor(t).Image(t.Context(), []byte(data)); !errors.Is(err, want) {
			t.Errorf("%.20q: got %v, want %v", data, err, want)
		}
	}
}
