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

// forever is a test that never ends, which keeps llmtest's server up.
type forever struct{ testing.TB }

func (forever) Cleanup(func()) {}

func main() {
	script := llmtest.Chain{
		Code:  "a, b = 0, 1\nfor _ in range(15):\n    a, b = b, a + b\nprint(a)",
		Delay: 2 * time.Second, // long enough to delete a role's pod while it waits
	}
	server, err := url.Parse(llmtest.Start(forever{}, script.Model()).URL)
	if err != nil {
		log.Fatal(err)
	}
	server.Path = ""
	log.Fatal(http.ListenAndServe(":8080", httputil.NewSingleHostReverseProxy(server)))
}
