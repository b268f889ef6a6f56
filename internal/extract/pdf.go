package extract

import (
	"errors"
	"fmt"
	"strings"

	pdfium "github.com/klippa-app/go-pdfium"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
)

const maxPDFPages = 5000

// pdfMarks tidies line ends. PDFium marks with U+FFFE, or U+0002, a hyphen at which it joined two lines.
var pdfMarks = strings.NewReplacer("\r\n", "\n", "\ufffe", "-", "\x02", "-", "\x00", "")

// readPDF returns the pages under "[Page N]" marks, and says in the text what it could not read.
func readPDF(engine pdfium.Pdfium, data []byte) (Document, error) {
	file, err := engine.OpenDocument(&requests.OpenDocument{File: &data})
	if err != nil {
		return Document{}, pdfFailure(err)
	}
	count, err := engine.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: file.Document})
	if err != nil {
		return Document{}, pdfFailure(err)
	}
	var doc Document
	if meta, err := engine.FPDF_GetMetaText(&requests.FPDF_GetMetaText{Document: file.Document, Tag: "Title"}); err == nil {
		doc.Title = meta.Value
	}
	doc.Text, err = pdfPages(engine, file.Document, count.PageCount)
	return doc, err
}

func pdfPages(engine pdfium.Pdfium, file references.FPDF_DOCUMENT, count int) (string, error) {
	var out strings.Builder
	found, why := false, ErrNoText
	for i := range count {
		if i == maxPDFPages || out.Len() > maxText {
			out.WriteString(cutNote)
			break
		}
		text, err := pdfPage(engine, requests.Page{ByIndex: &requests.PageByIndex{Document: file, Index: i}})
		if err != nil {
			if why = pdfFailure(err); errors.Is(why, ErrTooLarge) {
				fmt.Fprintf(&out, "\n\n[Pages %d to %d were not read: they are too complex.]", i+1, count)
				break
			}
		}
		switch {
		case err != nil:
			text = "[This page is damaged.]"
		case text == "":
			text = "[This page has no text. It may be a picture.]"
		default:
			found = true
		}
		fmt.Fprintf(&out, "\n\n[Page %d]\n%s", i+1, text)
	}
	if !found {
		return "", why
	}
	return strings.TrimSpace(out.String()), nil
}

// pdfPage takes the text in one call, where GetPageText makes one for each character.
func pdfPage(engine pdfium.Pdfium, page requests.Page) (string, error) {
	loaded, err := engine.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: page})
	if err != nil {
		return "", err
	}
	chars, err := engine.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: loaded.TextPage})
	if err != nil {
		return "", err
	}
	got, err := engine.FPDFText_GetText(&requests.FPDFText_GetText{TextPage: loaded.TextPage, Count: min(max(chars.Count, 0), maxText)})
	if err != nil {
		return "", err
	}
	_, err = engine.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: loaded.TextPage})
	return strings.TrimSpace(pdfMarks.Replace(got.Text)), err
}

// pdfFailure tells what PDFium reports from its being stopped, for want of time or memory.
func pdfFailure(err error) error {
	for _, reported := range []error{
		pdferrors.ErrSuccess, pdferrors.ErrUnknown, pdferrors.ErrFile, pdferrors.ErrFormat,
		pdferrors.ErrPassword, pdferrors.ErrSecurity, pdferrors.ErrPage,
	} {
		if errors.Is(err, reported) {
			return damaged(err)
		}
	}
	return ErrTooLarge
}
