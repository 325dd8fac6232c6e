package chain

import (
	"testing"

	"sandchain/pkg/event"
)

func TestWithSources(t *testing.T) {
	got := WithSources(event.Answer{Answer: "Yes [1] [2].", Sources: []event.Source{
		{Title: "A <b>\nlease", URL: "javascript:1"}, {Title: "News]", URL: "https://example.com/a (b)"},
	}})
	if want := "Yes [1] [2].\n\n**Sources**\n\n1. A \\<b\\> lease\n2. [News\\]](https://example.com/a%20%28b%29)"; got != want {
		t.Errorf("got %q", got)
	}
}
