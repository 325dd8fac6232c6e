package openai

import (
	"crypto/sha256"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"sandchain/internal/service"
)

// Stored chats are found by this digest, so it must not change.
func TestAChatsDigestTakesLittleMemory(t *testing.T) {
	text := strings.Repeat("\x7f€\"'😀\n", 200_000)
	digest := sha256.Sum256(fmt.Appendf(nil, "%q%q%q", "key", "", text))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	source := completionRequest{}.source(service.Caller{KeyID: "key"}, []turn{{role: "user", text: text}})
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; source != fmt.Sprintf("/v1/chat/completions/%x", digest[:16]) || used > uint64(len(text)) {
		t.Errorf("%s took %d bytes", source, used)
	}
}
