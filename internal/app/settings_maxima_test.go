package app

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheUsualMemoryAndTimeoutAndTheirMaxima(t *testing.T) {
	for settings, want := range map[string]string{
		"":                              "1024 of 4096 MiB, 20m0s in 30m0s",
		"SANDCHAIN_MAX_MEMORY=2GiB":     "2048 of 2048 MiB, 20m0s in 30m0s",
		"SANDBOX_EXEC_MEMORY=8GiB":      "8192 of 8192 MiB, 20m0s in 30m0s",
		"SANDCHAIN_MAX_TIMEOUT=2h":      "1024 of 4096 MiB, 2h0m0s in 2h10m0s",
		"SANDCHAIN_RUN_TIMEOUT=1m":      "1024 of 4096 MiB, 20m0s in 1m0s",
		"SANDBOX_BACKEND=agent-sandbox": "1024 of 1024 MiB, 4m0s in 30m0s",

		"SANDBOX_EXEC_MEMORY=512MiB SANDCHAIN_MAX_MEMORY=2GiB": "512 of 2048 MiB, 20m0s in 30m0s",
		"SANDBOX_EXEC_MEMORY=4GiB SANDCHAIN_MAX_MEMORY=2GiB":   "2048 of 2048 MiB, 20m0s in 30m0s",
	} {
		env := map[string]string{}
		for setting := range strings.FieldsSeq(settings) {
			name, value, _ := strings.Cut(setting, "=")
			env[name] = value
		}
		s, err := load(env)
		most := s.Admission
		if got := fmt.Sprintf("%d of %d MiB, %s in %s", s.Limits.MemoryBytes>>20, most.MaxMemoryBytes>>20, most.MaxTimeout, most.RunTimeout); err != nil || got != want {
			t.Errorf("%q gives %s, %v; want %s", settings, got, err, want)
		}
	}
}
