package gateway

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gin-gonic/gin"
)

const (
	maxNameLength = 128
	// bodyPause is how long a client may go silent in the middle of a body.
	bodyPause = time.Minute
	// maxElements bounds the JSON of any request but a chat completion.
	maxElements = 2000
)

func isPlain(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

// checkURL keeps bytes that are not text from ever reaching a query.
func checkURL(c *gin.Context) error {
	query, err := url.QueryUnescape(c.Request.URL.RawQuery)
	if err != nil {
		return badRequest("the URL's query has a bad %% escape: write a percent sign as %%25")
	}
	if !isPlain(c.Request.URL.Path) || !isPlain(query) {
		return badRequest("a name in the URL holds a NUL, another control character, or bytes that are not UTF-8: remove them")
	}
	return nil
}

// checkName holds the name of a workspace or conversation to what fits in one part of a URL's path.
func checkName(field, name string) error {
	if utf8.RuneCountInString(name) > maxNameLength {
		return badRequest("%q is longer than %d characters: shorten it", field, maxNameLength)
	}
	if name == "" || name == "." || name == ".." || !isPlain(name) || strings.Contains(name, "/") {
		return badRequest(`%q must be a name with no slash or control character, and not "", "." or ".."`, field)
	}
	return nil
}

// boundedBody reads a request's body. It fails with tooLarge past limit, and gives up on a client that stalls.
type boundedBody struct {
	reader     io.Reader
	controller *http.ResponseController
	tooLarge   error
}

func newBoundedBody(c *gin.Context, limit int64, tooLarge error) (io.Reader, error) {
	if c.Request.ContentLength > limit {
		return nil, tooLarge
	}
	if encoding := c.GetHeader("Content-Encoding"); encoding != "" && encoding != "identity" {
		return nil, problemf(http.StatusUnsupportedMediaType, "Content-Encoding %.40q is not taken: send the body uncompressed", encoding)
	}
	return boundedBody{http.MaxBytesReader(c.Writer, c.Request.Body, limit), http.NewResponseController(c.Writer), tooLarge}, nil
}

func (b boundedBody) Read(p []byte) (int, error) {
	_ = b.controller.SetReadDeadline(time.Now().Add(bodyPause))
	n, err := b.reader.Read(p)
	if err == nil {
		return n, nil
	}
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return n, b.tooLarge
	}
	if err != io.EOF { //nolint:errorlint // A wrapped EOF is a broken stream.
		return n, badRequest("the body was cut short: send it again")
	}
	_ = b.controller.SetReadDeadline(time.Time{})
	return n, err
}

func readBody(c *gin.Context, limit int64, tooLarge error) ([]byte, error) {
	body, err := newBoundedBody(c, limit, tooLarge)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(body)
	return bytes.TrimPrefix(data, []byte("\ufeff")), err
}

// checkElements refuses JSON whose arrays and objects hold more than limit elements in all. Call it before
// decoding, which takes about a hundred bytes for each element, however short its text. It allocates nothing,
// and leaves errors of syntax to the decoder.
func checkElements(data []byte, limit int) error {
	count, inString := 0, false
	for i := 0; i < len(data); i++ {
		switch b := data[i]; {
		case b == '"':
			inString = !inString
		case inString && b == '\\':
			i++
		case !inString && (b == ',' || b == '[' || b == '{'):
			if count++; count > limit {
				return problemf(http.StatusRequestEntityTooLarge, "the JSON has over %d elements: send fewer, and upload data as a workspace's file", limit)
			}
		}
	}
	return nil
}

// decodeFields reads a JSON object into the places that fields names, each a *string or a **float64.
// Unlike a struct's decoding, it refuses an unknown name, and every error names the field.
func decodeFields(data []byte, fields map[string]any) error {
	known := `"` + strings.Join(slices.Sorted(maps.Keys(fields)), `", "`) + `"`
	if !utf8.Valid(data) {
		return badRequest("the data is not UTF-8: convert it, for example with iconv")
	}
	if err := checkElements(data, maxElements); err != nil {
		return err
	}
	var object map[string]json.RawMessage
	err := json.Unmarshal(data, &object)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && len(bytes.TrimSpace(data)) > 0 {
		return badRequest("the data is not valid JSON, at byte %d: %v", syntax.Offset, syntax)
	}
	if err != nil || object == nil {
		return badRequest("the data must be a JSON object; its fields are %s", known)
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		into, ok := fields[name]
		if !ok {
			return badRequest("the field %.100q is not known; the fields are %s", name, known)
		}
		if json.Unmarshal(object[name], into) != nil {
			if _, text := into.(*string); text {
				return badRequest("the field %q must be a string", name)
			}
			return badRequest("the field %q must be a number", name)
		}
	}
	return nil
}

// pageSize reads the limit parameter of a list.
func pageSize(c *gin.Context) (int, error) {
	const usual, most = 50, 1000
	if c.Query("limit") == "" {
		return usual, nil
	}
	limit, err := strconv.Atoi(c.Query("limit"))
	if err != nil || limit < 1 || limit > most {
		return 0, badRequest(`the parameter "limit" must be a whole number from 1 to %d`, most)
	}
	return limit, nil
}

// paged trims the extra item that was fetched to see whether a page is the last, and returns the next cursor.
func paged[T any](items []T, limit int, cursor func(T) string) ([]T, string) {
	if len(items) <= limit {
		return items, ""
	}
	return items[:limit], cursor(items[limit-1])
}
