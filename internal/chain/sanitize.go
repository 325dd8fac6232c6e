package chain

// This file makes a model's Markdown safe to show, and changes nothing else in it.

import (
	"regexp"
	"strings"
)

var (
	// unsafeHTML finds the start of a comment or declaration, of a tag that runs, loads or hides something, of any tag with an attribute
	// that does, and of a tag that begins a line and runs past it.
	unsafeHTML = regexp.MustCompile(`(?i)<(?:[!?]|/?(?:script|style|pre|textarea|title|template|noscript|plaintext|xmp|iframe|frame|frameset|object|` +
		`embed|applet|img|image|picture|video|audio|source|svg|math|link|meta|base|form|input|button|select|dialog)(?:[\s/>]|$)|` +
		`[a-z][\w-]*(?:[\s/](?:"[^"]*"|'[^']*'|[^<>])*?)?[\s/"'](?:on\w+|style|href|src\w*|background|formaction)\s*=)|^\s*<[a-z][^>]*$`)
	// localPicture matches an address from which showing a picture tells no other server anything.
	localPicture = regexp.MustCompile(`^(?:data:image/(?:png|jpeg|gif|webp);base64,[\w+/=]*|(?:sandbox:|attachment:)?/?[\pL\pN_.][\pL\pM\pN_./%() -]*)$`)
)

// Sanitize returns a model's text as it may appear in an answer. Unsafe HTML is escaped. A picture from outside is reduced to its
// label, since loading it could carry the user's data away. A code block that was left open is closed, so that it cannot absorb
// what is appended. Code, in blocks and in spans, is never changed.
func Sanitize(text string) string {
	text = strings.TrimRight(strings.TrimLeft(lineEndings.Replace(text), "\n"), " \t\n")
	clean := func(line string) string {
		return RewriteInline(line, escapeUnsafe, func(l Link) string {
			if l.Picture && !localPicture.MatchString(l.Destination) {
				return l.Label
			}
			return l.Written
		})
	}
	// Removing a picture joins the text on its two sides, which may then form another.
	for before := ""; text != before; {
		before, text = text, RewriteLines(text, clean)
	}
	if blocks := codeBlocks(text + "\n"); len(blocks) > 0 && !blocks[len(blocks)-1].Closed {
		open := blocks[len(blocks)-1]
		fence := text[open.start+len(open.indent):]
		text += "\n" + open.indent + fence[:len(fence)-len(strings.TrimLeft(fence, fence[:1]))]
	}
	return text
}

// escapeUnsafe also escapes what may begin a picture whose address is defined elsewhere, or on another line.
func escapeUnsafe(text string) string {
	text = unsafeHTML.ReplaceAllStringFunc(text, func(tag string) string { return strings.ReplaceAll(tag, "<", "&lt;") })
	return strings.ReplaceAll(text, "![", `!\[`)
}
