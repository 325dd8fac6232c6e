package main

// This file escapes terminal control characters in text from a server.

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
)

// Code and models write most of what a server sends. Printed raw, it could set the clipboard, or hide a line.
var (
	colourCodes = regexp.MustCompile(`\x1b\[[0-9;]*m`)
	// terminalControls holds the C0 and C1 controls but tab, LF and CR, and the marks that reorder text.
	terminalControls = regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x{9f}\x{202a}-\x{202e}\x{2066}-\x{2069}]`)
	carriageReturns  = strings.NewReplacer("\r\n", "\n", "\r", `\r`)
)

func escapeControls(s string) string {
	return terminalControls.ReplaceAllStringFunc(strings.ToValidUTF8(s, "\uFFFD"), func(control string) string {
		return strings.Trim(strconv.QuoteToASCII(control), `"`)
	})
}

// safeText replaces control characters with visible escapes, so that the terminal does not interpret them.
func safeText(s string) string { return carriageReturns.Replace(escapeControls(s)) }

// safeOutput is safeText for what code printed. It drops colours, and keeps CR for progress bars and CSV.
func safeOutput(s string) string { return escapeControls(colourCodes.ReplaceAllString(s, "")) }

// safeLine is safeText for one cell of a table, or one line of progress.
func safeLine(s string) string { return safeText(strings.Join(strings.Fields(s), " ")) }

// printSafeJSON keeps every value exact: the controls that JSON allows in a string become \u escapes.
func printSafeJSON(w io.Writer, value any) error {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(w, terminalControls.ReplaceAllStringFunc(strings.ToValidUTF8(b.String(), "\uFFFD"), func(control string) string {
		return fmt.Sprintf(`\u%04x`, []rune(control)[0])
	}))
	return err
}
