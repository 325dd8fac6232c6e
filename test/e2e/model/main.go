// Model is the test cluster's language model. It serves a script on port 8080: whatever the question, it has the
// fifteenth Fibonacci number computed, and reports what the code printed.
package main

import (
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"testing"
	"time"

	"sandchain/internal/llm/llmtest"
)

// noCleanup is a testing.TB that never runs cleanups, so that llmtest's server stays up.
type noCleanup struct{ testing.TB }

func (noCleanup) Cleanup(func()) {}

func main() {
	script := llmtest.Chain{
		Code:  "a, b = 0, 1\nfor _ in range(15):\n    a, b = b, a + b\nprint(a)",
		Delay: 2 * time.Second, // long enough to delete a role's pod while it waits
	}
	server, err := url.Parse(llmtest.Start(noCleanup{}, script.Model()).URL)
	if err != nil {
		log.Fatal(err)
	}
	server.Path = ""
	log.Fatal(http.ListenAndServe(":8080", httputil.NewSingleHostReverseProxy(server)))
}
