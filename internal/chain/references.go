package chain

import (
	"fmt"
	"strings"

	"sandchain/pkg/event"
)

// WithSources returns an answer's text with its sources listed below, for a client that shows nothing else.
func WithSources(answer event.Answer) string {
	text := answer.Answer
	if len(answer.Sources) > 0 {
		text += "\n\n**Sources**\n"
	}
	for i, source := range answer.Sources {
		entry := escape(source.Title)
		if strings.HasPrefix(source.URL, "https://") || strings.HasPrefix(source.URL, "http://") {
			entry = link(source.Title, source.URL)
		}
		text += fmt.Sprintf("\n%d. %s", i+1, entry)
	}
	return text
}
