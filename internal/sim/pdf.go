package sim

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// PDF returns a document with a content stream for each page, and more keys for its trailer.
// A reader must rebuild its missing index.
func PDF(trailer string, pages ...string) []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, "%%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n2 0 obj <</Type/Pages/Count %d/Kids[", len(pages))
	for i := range pages {
		fmt.Fprintf(&out, "1%04d 0 R ", i)
	}
	out.WriteString("]>> endobj\n3 0 obj <</Title(The  plan)>> endobj\n4 0 obj <</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>> endobj\n")
	for i, content := range pages {
		fmt.Fprintf(&out, "1%04d 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 4 0 R>>>>/Contents 2%04[1]d 0 R>> endobj\n", i)
		fmt.Fprintf(&out, "2%04d 0 obj <</Length %d>> stream\n%s\nendstream endobj\n", i, len(content), content)
	}
	return fmt.Appendf(out.Bytes(), "trailer <</Root 1 0 R/Info 3 0 R%s>>\n%%%%EOF", trailer)
}

// PDFPage returns the content stream of a page with some lines of text.
func PDFPage(lines ...string) string {
	return "BT /F 10 Tf 12 TL 50 760 Td (" + strings.Join(lines, ") ' (") + ") ' ET"
}

// Book returns a PDF whose pages are full of "Some words. ".
func Book(pages int) []byte {
	page := PDFPage(slices.Repeat([]string{strings.Repeat("Some words. ", 7)}, 40)...)
	return PDF("", slices.Repeat([]string{page}, pages)...)
}
