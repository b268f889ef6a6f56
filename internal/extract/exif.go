package extract

import (
	"bytes"
	"encoding/binary"
)

// orientation is what must be done to a picture, in this order, to show it upright.
type orientation struct{ transpose, flipX, flipY bool }

var (
	upright = orientation{}
	// orientations are by the value of EXIF's tag.
	orientations = map[uint16]orientation{
		2: {flipX: true}, 3: {flipX: true, flipY: true}, 4: {flipY: true},
		5: {transpose: true}, 6: {transpose: true, flipX: true}, 7: {true, true, true}, 8: {transpose: true, flipY: true},
	}
)

// exifOrientation reads how a camera was held, which package jpeg ignores and does not write back.
func exifOrientation(jpeg []byte) orientation {
	const tag, entrySize = 0x0112, 12
	_, tiff, _ := bytes.Cut(jpeg[:min(len(jpeg), 128<<10)], []byte("Exif\x00\x00"))
	if len(tiff) < 8 {
		return upright
	}
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	directory := tiff[min(order.Uint32(tiff[4:]), uint32(len(tiff)-2)):]
	entries := directory[2:]
	for n := order.Uint16(directory); n > 0 && len(entries) >= entrySize; n, entries = n-1, entries[entrySize:] {
		if order.Uint16(entries) == tag {
			return orientations[order.Uint16(entries[8:])]
		}
	}
	return upright
}
