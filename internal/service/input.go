package service

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"sandchain/internal/sandbox"
	"sandchain/pkg/event"
)

const (
	maxNameLength = 128
	// MaxElements is how many elements a request's JSON may have, unless its protocol needs more.
	MaxElements = 2000
)

// IsPrintable reports whether text is UTF-8 with no control characters, and so fit for a name, a header or a query.
func IsPrintable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

// CheckName holds the name of a workspace, conversation or collection to what fits in one part of a URL's path.
func CheckName(field, name string) error {
	if utf8.RuneCountInString(name) > maxNameLength {
		return Invalid.Errorf("%q is longer than %d characters: shorten it", field, maxNameLength)
	}
	if name == "" || name == "." || name == ".." || !IsPrintable(name) || strings.Contains(name, "/") {
		return Invalid.Errorf(`%q must be a name with no slash or control character, and not "", "." or ".."`, field)
	}
	return nil
}

// CheckFileName holds a file's name to a path inside the working folder.
func CheckFileName(name string) error {
	if err := sandbox.CheckName(name); err != nil {
		return Invalid.Errorf("%v: give a relative name, such as data/sales.csv", err)
	}
	return nil
}

// CheckElements refuses JSON whose arrays and objects hold more than limit elements in all. Call it before
// decoding, which takes about a hundred bytes for each element, however short its text. It allocates nothing,
// and leaves errors of syntax to the decoder.
func CheckElements(data []byte, limit int) error {
	count, inString := 0, false
	for i := 0; i < len(data); i++ {
		switch b := data[i]; {
		case b == '"':
			inString = !inString
		case inString && b == '\\':
			i++
		case !inString && (b == ',' || b == '[' || b == '{'):
			if count++; count > limit {
				return TooLarge.Errorf("the JSON has over %d elements: send fewer, and upload data as a workspace's file", limit)
			}
		}
	}
	return nil
}

// DecodeFields reads a JSON object into the places that fields names, each of a type that jsonType knows.
// Unlike a struct's decoding, it refuses an unknown name, and every error names the field.
func DecodeFields(data []byte, fields map[string]any) error {
	known := `"` + strings.Join(slices.Sorted(maps.Keys(fields)), `", "`) + `"`
	if !utf8.Valid(data) {
		return Invalid.Errorf("the data is not UTF-8: convert it, for example with iconv")
	}
	if err := CheckElements(data, MaxElements); err != nil {
		return err
	}
	var object map[string]json.RawMessage
	err := json.Unmarshal(data, &object)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && len(bytes.TrimSpace(data)) > 0 {
		return Invalid.Errorf("the data is not valid JSON, at byte %d: %v", syntax.Offset, syntax)
	}
	if err != nil || object == nil {
		return Invalid.Errorf("the data must be a JSON object; its fields are %s", known)
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		into, ok := fields[name]
		if !ok {
			return Invalid.Errorf("the field %.100q is not known; the fields are %s", name, known)
		}
		if json.Unmarshal(object[name], into) != nil {
			return Invalid.Errorf("the field %q must be %s", name, jsonType(into))
		}
	}
	return nil
}

func jsonType(into any) string {
	switch into.(type) {
	case *string, **string:
		return "a string"
	case *[]string, **[]string:
		return "a list of strings"
	case *map[string]string, **map[string]string:
		return "an object whose values are strings"
	case *bool:
		return "true or false"
	case *int, **int:
		return "a whole number"
	case **event.TerminalSize:
		return `an object such as {"columns": 80, "rows": 24}`
	}
	return "a number"
}
