// Package jsontext writes JSON in which code stays readable. Use it in place of json.Marshal, which escapes <, > and &.
package jsontext

import (
	"bytes"
	"encoding/json"
)

// Marshal returns v on one line, with no newline after it.
func Marshal(v any) ([]byte, error) {
	data, err := encode(v, "")
	return bytes.TrimSuffix(data, []byte("\n")), err
}

// Indent returns v as the content of a file that people read.
func Indent(v any) ([]byte, error) { return encode(v, "  ") }

func encode(v any, indent string) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	err := encoder.Encode(v)
	return out.Bytes(), err
}
