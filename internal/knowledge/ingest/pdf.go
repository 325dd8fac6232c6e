package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/klippa-app/go-pdfium"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

const (
	errEncrypted = Error("it is encrypted: save a copy with no password")
	errScanned   = Error("it has no text, so it is probably scanned: run OCR on it first, for example with ocrmypdf")

	wasmPageBytes = 64 << 10
	// Compiling PDFium takes seconds, so a file below these sizes is read faster by the WebAssembly interpreter.
	interpretedPages = 20
	interpretedBytes = 2 << 20
)

// pdfCleaner normalises line endings, and removes the marks that PDFium leaves in a word hyphenated across lines.
var pdfCleaner = strings.NewReplacer("\r\n", "\n", "\x02", "", "\ufffe", "")

// readPDF extracts each page's text with PDFium, Chrome's PDF library, run as WebAssembly with no access to files.
// langchaingo's loader would read each page with the fonts of the first, and drop the spaces between lines.
func readPDF(ctx context.Context, data []byte, limit int64) (Document, error) {
	file, err := openPDF(ctx, data, wazero.NewRuntimeConfigInterpreter())
	if err == nil && (file.pages > interpretedPages || len(data) > interpretedBytes) {
		file, err = openPDF(ctx, data, wazero.NewRuntimeConfig())
	}
	if err != nil {
		return Document{}, err
	}
	var (
		d     Document
		blank []string
		size  int64
	)
	for i := range file.pages {
		page, err := file.GetPageText(&requests.GetPageText{Page: requests.Page{ByIndex: &requests.PageByIndex{Document: file.document, Index: i}}})
		if err != nil {
			return Document{}, errorf("page %d is damaged, or unpacks past the limit on memory: get a new copy, or split the file", i+1)
		}
		if size += int64(len(page.Text)); size > limit {
			return Document{}, tooLarge(limit)
		}
		if text := clean(pdfCleaner.Replace(page.Text)); text != "" {
			d.Passages = append(d.Passages, Passage{fmt.Sprint("page ", i+1), text})
		} else {
			blank = append(blank, fmt.Sprint(i+1))
		}
	}
	if len(d.Passages) == 0 {
		return Document{}, errScanned
	}
	if len(blank) > 0 {
		d.Warning = label("these pages have no text, and need OCR if they are scanned: " + strings.Join(blank, ", "))
	}
	return d, nil
}

// pdfFile is an open PDF. It is never closed, because the child process that parses it exits afterwards.
type pdfFile struct {
	pdfium.Pdfium
	document references.FPDF_DOCUMENT
	pages    int
}

func openPDF(ctx context.Context, data []byte, engine wazero.RuntimeConfig) (f pdfFile, err error) {
	pool, err := webassembly.Init(webassembly.Config{
		Context: ctx, MaxTotal: 1, FSConfig: wazero.NewFSConfig(), Stdout: io.Discard, Stderr: io.Discard,
		RuntimeConfig: engine.WithMemoryLimitPages(maxMemory / 4 / wasmPageBytes).
			WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling),
	})
	if err == nil {
		f.Pdfium, err = pool.GetInstance(time.Minute)
	}
	if err != nil {
		return f, err
	}
	opened, err := f.OpenDocument(&requests.OpenDocument{File: &data})
	if errors.Is(err, pdferrors.ErrPassword) || errors.Is(err, pdferrors.ErrSecurity) {
		return f, errEncrypted
	}
	if err != nil {
		return f, Error("it is damaged, cut short or not a PDF: get a new copy")
	}
	count, err := f.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: opened.Document})
	if err != nil {
		return f, errResourceLimit
	}
	f.document, f.pages = opened.Document, count.PageCount
	return f, nil
}
