package llm

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// This file estimates a prompt's size in tokens, and shortens it to fit a model's context.

const (
	cutMark = "\n[… cut …]\n"
	// framingTokens is what a chat template adds to each message.
	framingTokens = 8
	minClipBytes  = 200
)

// Clip returns text, or if that is longer than limit bytes, its head and tail around a mark.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	half := max(limit-len(cutMark), 0) / 2
	return strings.ToValidUTF8(text[:half], "") + cutMark + strings.ToValidUTF8(text[len(text)-half:], "")
}

// textTokens counts tokens without a tokenizer. It errs on the high side: many give each digit a token.
func textTokens(text string) int {
	quarters := 0
	for _, r := range text {
		switch {
		case r >= utf8.RuneSelf || unicode.IsDigit(r):
			quarters += 4
		case unicode.IsLetter(r) || r == ' ':
			quarters++
		default:
			quarters += 3
		}
	}
	return (quarters + 3) / 4
}

func (m Message) tokens() int {
	n := framingTokens + textTokens(m.Text) + len(m.Images)*imageTokens
	for _, c := range m.Calls {
		n += framingTokens + textTokens(c.Arguments)
	}
	return n
}

// EstimateTokens estimates the size of req's prompt, with its tools and pictures. It errs on the high side.
func EstimateTokens(req Request) int {
	n := 0
	for _, t := range req.Tools {
		n += 4*framingTokens + textTokens(t.Description) + textTokens(string(t.Parameters))
	}
	for _, m := range req.Messages {
		n += m.tokens()
	}
	return n
}

// trim returns a copy of req's messages that fits in budget tokens, if one can. It drops optional messages,
// then pictures, each oldest first, and then cuts the middle out of the longest of the rest.
func trim(req Request, budget int) []Message {
	excess := EstimateTokens(req) - budget
	kept := make([]Message, 0, len(req.Messages))
	dropped := false
	for _, m := range req.Messages {
		// If a question is dropped, so is the answer that follows it.
		if dropped = m.Optional && (excess > 0 || dropped && m.From == Assistant); dropped {
			excess -= m.tokens()
			continue
		}
		kept = append(kept, m)
	}
	for i := range kept {
		whole := kept[i]
		for n := 1; excess > 0 && n <= len(whole.Images); n++ {
			shorter := whole.dropImages(n)
			excess -= kept[i].tokens() - shorter.tokens()
			kept[i] = shorter
		}
	}
	for excess > 0 && len(kept) > 0 {
		longest := slices.MaxFunc(kept, func(a, b Message) int { return len(a.Text) - len(b.Text) }).Text
		if len(longest) <= minClipBytes {
			break
		}
		m := &kept[slices.IndexFunc(kept, func(m Message) bool { return len(m.Text) == len(longest) })]
		before := m.tokens()
		m.Text = Clip(m.Text, max(len(m.Text)*3/4, minClipBytes))
		excess -= before - m.tokens()
	}
	return kept
}
