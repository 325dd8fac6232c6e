package document

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	pdferrors "github.com/klippa-app/go-pdfium/errors"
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
)

// pdfMarks mends line ends, and the words that PDFium found hyphenated across one.
var pdfMarks = strings.NewReplacer("\r\n", "\n", "\x02", "", "\ufffe", "")

// readPDF runs Chrome's PDF reader as WebAssembly, with no access to files. langchaingo's loader would read each
// page with the fonts of the first, and drop the spaces between lines.
func readPDF(ctx context.Context, data []byte, limit int64) (Document, error) {
	pool, err := webassembly.Init(webassembly.Config{
		Context: ctx, MaxTotal: 1, FSConfig: wazero.NewFSConfig(), Stdout: io.Discard, Stderr: io.Discard,
		RuntimeConfig: wazero.NewRuntimeConfig().WithMemoryLimitPages(maxMemory / 4 / wasmPageBytes).
			WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling),
	})
	if err != nil {
		return Document{}, err
	}
	defer pool.Close()
	pdfium, err := pool.GetInstance(time.Minute)
	if err != nil {
		return Document{}, err
	}
	file, err := pdfium.OpenDocument(&requests.OpenDocument{File: &data})
	if errors.Is(err, pdferrors.ErrPassword) || errors.Is(err, pdferrors.ErrSecurity) {
		return Document{}, errEncrypted
	}
	if err != nil {
		return Document{}, Error("it is damaged, cut short or not a PDF: get a new copy")
	}
	count, err := pdfium.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: file.Document})
	if err != nil {
		return Document{}, errExhausted
	}
	var (
		d     Document
		blank []string
		size  int64
	)
	for i := range count.PageCount {
		page, err := pdfium.GetPageText(&requests.GetPageText{Page: requests.Page{ByIndex: &requests.PageByIndex{Document: file.Document, Index: i}}})
		if err != nil {
			return Document{}, errorf("page %d is damaged, or unpacks past the limit on memory: get a new copy, or split the file", i+1)
		}
		if size += int64(len(page.Text)); size > limit {
			return Document{}, tooLarge(limit)
		}
		if text := clean(pdfMarks.Replace(page.Text)); text != "" {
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
