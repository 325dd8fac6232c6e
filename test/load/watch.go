package main

// This file samples, during a load test, how many sandboxes are idle (warm) or in use (claimed), and how many
// replicas run.

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"time"
)

// sample is the server's size at one moment.
type sample struct {
	at                      time.Time
	warm, claimed, replicas int
	// target is how many warm sandboxes the pool is trying to have.
	target int
}

func (o options) watch(ctx context.Context) (all []sample) {
	for tick := time.Tick(500 * time.Millisecond); ctx.Err() == nil; <-tick {
		if r, err := o.sampleServer(ctx); err == nil {
			all = append(all, r)
		}
	}
	return all
}

func (o options) sampleServer(ctx context.Context) (sample, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if o.cluster {
		return sampleCluster(ctx)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, o.server+"/metrics", nil)
	if err != nil {
		return sample{}, err
	}
	request.Header.Set("Authorization", "Bearer "+o.key)
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return sample{}, fmt.Errorf("%w; start the server, or name it with -server", err)
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK {
		return sample{}, fmt.Errorf("read /metrics: %s %.300s", reply.Status, text)
	}
	sandboxes := map[string]int{}
	for _, match := range regexp.MustCompile(`sandchain_pool_sandboxes\{state="(\w+)"\} (\d+)`).FindAllSubmatch(text, -1) {
		sandboxes[string(match[1])], _ = strconv.Atoi(string(match[2]))
	}
	if _, ok := sandboxes["warm"]; !ok {
		return sample{}, fmt.Errorf("%s has no pool of its own: add -cluster", o.server)
	}
	return sample{time.Now(), sandboxes["warm"], sandboxes["claimed"], 1, sandboxes["warm"] + sandboxes["starting"]}, nil
}
