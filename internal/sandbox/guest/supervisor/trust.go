//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
)

// trustFile is the list of authorities that code trusts while its tenant has secrets.
const trustFile = "/tmp/.sandchain-authorities.pem"

// imageAuthorities are the places in which distributions keep their list.
var imageAuthorities = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"}

// trustVariables point the usual TLS clients at trustFile.
var trustVariables = map[string]string{
	"SSL_CERT_FILE": trustFile, "REQUESTS_CA_BUNDLE": trustFile, "CURL_CA_BUNDLE": trustFile, "PIP_CERT": trustFile,
	"GIT_SSL_CAINFO": trustFile, "NODE_EXTRA_CA_CERTS": trustFile, "DENO_CERT": trustFile,
}

// trustAuthority has the execution's code trust the authority through which the host's proxy adds secrets to requests.
func (e *execution) trustAuthority() {
	if e.request.Authority == nil {
		return
	}
	var own []byte
	if at := slices.IndexFunc(imageAuthorities, func(path string) bool { _, err := os.Stat(path); return err == nil }); at >= 0 {
		own, _ = os.ReadFile(imageAuthorities[at])
	}
	// A process from an earlier execution may be reading the list, so it is replaced in one step.
	file, err := createBelow("/tmp", ".sandchain-authorities.new")
	if err == nil {
		_, err = file.Write(slices.Concat(e.request.Authority, own))
		err = errors.Join(err, file.Close(), os.Rename(file.Name(), trustFile))
	}
	if err != nil { // The code still runs: it may be the code that frees space.
		e.note("", fmt.Sprintf("Secrets cannot be used, because %s could not be written: %v.", trustFile, err))
		return
	}
	env := maps.Clone(trustVariables)
	maps.Copy(env, e.request.Env)
	e.request.Env = env
}
