//go:build e2e

package e2e

import (
	"crypto/rand"
	"net/http"
	"strings"
	"testing"
)

// The gateway has no access to sandboxes, so this passes only if the Broker takes the read to the interpreter.
func TestADocumentIsReadInASandbox(t *testing.T) {
	c := connect(t)
	const collection = "/v1/collections/e2e_reads"
	// The random word keeps the reply out of the cache.
	reply := c.Do(http.MethodPut, collection+"/documents/a.html", "<p>The tank holds 10<sup>5</sup> litres. "+rand.Text())
	defer c.Do(http.MethodDelete, collection+"/documents/a.html", "")
	if found := c.Get(collection + "/search?q=tank"); reply.Status != http.StatusCreated || !strings.Contains(found, "10^5 litres") {
		t.Errorf("%+v, then %s", reply, found)
	}
	if reply := c.Do(http.MethodPut, collection+"/documents/b.docx", "PK\x03\x04"+rand.Text()); reply.Status != http.StatusUnprocessableEntity {
		t.Errorf("a damaged file gave %+v", reply)
	}
}
