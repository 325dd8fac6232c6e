package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"sandchain/internal/app/status"
	"sandchain/internal/function"
	"sandchain/internal/sandbox/agentsandbox"
)

// reading is the server's size at one moment.
type reading struct {
	at                      time.Time
	warm, claimed, replicas int
}

func (o options) watch(ctx context.Context) (all []reading) {
	for tick := time.Tick(500 * time.Millisecond); ctx.Err() == nil; <-tick {
		if r, err := o.gauge(ctx); err == nil {
			all = append(all, r)
		}
	}
	return all
}

func (o options) gauge(ctx context.Context) (reading, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if o.cluster {
		return gaugeCluster(ctx)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, o.server+"/metrics", nil)
	if err != nil {
		return reading{}, err
	}
	request.Header.Set("Authorization", "Bearer "+o.key)
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return reading{}, fmt.Errorf("%w; start the server, or name it with -server", err)
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK {
		return reading{}, fmt.Errorf("read /metrics: %s %.300s", reply.Status, text)
	}
	sandboxes := map[string]int{}
	for _, match := range regexp.MustCompile(`sandchain_pool_sandboxes\{state="(\w+)"\} (\d+)`).FindAllSubmatch(text, -1) {
		sandboxes[string(match[1])], _ = strconv.Atoi(string(match[2]))
	}
	if _, ok := sandboxes["warm"]; !ok {
		return reading{}, fmt.Errorf("%s has no pool of its own: add -cluster", o.server)
	}
	return reading{time.Now(), sandboxes["warm"], sandboxes["claimed"], 1}, nil
}

func gaugeCluster(ctx context.Context) (reading, error) {
	cluster, err := agentsandbox.Locate(agentsandbox.Kubeconfig, "")
	if err != nil {
		return reading{}, err
	}
	s, err := status.Read(ctx, cluster, agentsandbox.DefaultNamespace, agentsandbox.DefaultWarmPool)
	r := reading{at: time.Now(), warm: s.Pool.Ready, claimed: len(s.Claims)}
	for _, role := range s.Services {
		if role.Name == function.Interpreter {
			r.replicas = role.Replicas
		}
	}
	return r, err
}
