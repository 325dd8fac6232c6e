package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"time"
)

// maxStarts limits how many times llama-server, llama.cpp's HTTP server, is started if it keeps exiting.
const maxStarts = 4

// llamaDefaults are environment variables, not flags, so that the user's own override them, and a build that lacks a
// setting ignores it.
var llamaDefaults = []string{
	"LLAMA_ARG_CTX_SIZE=8192",
	"LLAMA_ARG_CACHE_RAM=1024",
	"LLAMA_ARG_REASONING=off", // on a CPU, thinking aloud adds minutes to each call
	"LLAMA_ARG_UI=false",
}

// embeddingFlags override the environment variables, which are meant for the chat model. A text must fit in one batch.
var embeddingFlags = []string{"--embeddings", "--ctx-size", "512", "--batch-size", "512", "--ubatch-size", "512", "--parallel", "1", "--cache-ram", "0"}

// serve keeps llama-server running, at one address and with one key, until ctx ends or it cannot.
func serve(ctx context.Context, program program, m model, status *status, flags ...string) error {
	address, err := freeAddress()
	if err != nil {
		return err
	}
	host, port, _ := net.SplitHostPort(address)
	ready := state{baseURL: "http://" + address + "/v1", apiKey: rand.Text(), model: m.name}

	for starts := 1; ; starts++ {
		status.set(state{activity: "loading " + m.name, brief: true})
		cmd := exec.CommandContext(ctx, program.path, append([]string{"--model", m.path, "--alias", m.name, "--host", host, "--port", port}, flags...)...)
		// The key stays off the command line, which every user of the machine can read.
		cmd.Env = slices.Concat(llamaDefaults, cmd.Environ(), program.env, []string{"LLAMA_API_KEY=" + ready.apiKey})
		exited := make(chan error, 1)
		go func() { exited <- cmp.Or(runChild(cmd), errors.New("llama-server exited")) }()

		if err := awaitHealth(ctx, address, exited); err != nil {
			return fmt.Errorf("load %s: %w", m.path, err)
		}
		status.printf("Local model: %s is ready", m.name)
		status.set(ready)
		if err := <-exited; ctx.Err() != nil || starts == maxStarts {
			return err
		}
		status.printf("Local model: llama-server stopped; starting it again")
	}
}

func freeAddress() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return l.Addr().String(), l.Close()
}

// awaitHealth returns nil once the model is loaded, or the error from exited.
func awaitHealth(ctx context.Context, address string, exited <-chan error) error {
	client := &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	req, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/health", nil) // the URL is our own
	for {
		select {
		case err := <-exited:
			return err
		case <-time.After(100 * time.Millisecond):
		}
		if resp, err := client.Do(req); err == nil {
			resp.Body.Close()
			if resp.StatusCode == http.StatusOK {
				return nil
			}
		}
	}
}
