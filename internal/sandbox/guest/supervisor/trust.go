//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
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

// trusting is held while trustFile is written.
var trusting sync.Mutex

// trustAuthority returns env with the variables that have code trust the authority, if there is one, through which the
// host's proxy adds secrets to requests. After an error it returns env as it is.
func trustAuthority(authority []byte, env map[string]string) (map[string]string, error) {
	if authority == nil {
		return env, nil
	}
	trusting.Lock()
	defer trusting.Unlock()
	var own []byte
	if at := slices.IndexFunc(imageAuthorities, func(path string) bool { _, err := os.Stat(path); return err == nil }); at >= 0 {
		own, _ = os.ReadFile(imageAuthorities[at])
	}
	// A process may be reading the list, so it is replaced in one step.
	file, err := createBelow("/tmp", ".sandchain-authorities.new")
	if err == nil {
		_, err = file.Write(slices.Concat(authority, own))
		err = errors.Join(err, file.Close(), os.Rename(file.Name(), trustFile))
	}
	if err != nil {
		return env, fmt.Errorf("%s could not be written: %w", trustFile, err)
	}
	trusted := maps.Clone(trustVariables)
	maps.Copy(trusted, env)
	return trusted, nil
}
