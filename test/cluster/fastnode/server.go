//go:build linux

package main

// This file serves the part of the kubelet's HTTP API that the tests use.

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"time"

	"k8s.io/apimachinery/pkg/types"
	protocols "k8s.io/apimachinery/pkg/util/remotecommand"
	terminal "k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/cert"
	"k8s.io/kubelet/pkg/cri/streaming/remotecommand"
	utilexec "k8s.io/utils/exec"
)

const kubeletPort = 10250

// serve answers kubectl logs, without its options, and kubectl exec, without a terminal.
func (n *node) serve() error {
	authority, err := cert.NewPool(n.pki + "/ca.crt")
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	route := func(prefix string, handle func(container, http.ResponseWriter, *http.Request)) {
		mux.HandleFunc(prefix+"/{namespace}/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
			for _, value := range n.workers.Range {
				owner := value.(*worker)
				for _, c := range owner.pod.Spec.Containers {
					if owner.pod.Namespace == r.PathValue("namespace") && owner.pod.Name == r.PathValue("pod") && c.Name == r.PathValue("container") {
						handle(container{owner, c}, w, r)
						return
					}
				}
			}
			http.NotFound(w, r)
		})
	}
	route("/containerLogs", func(c container, w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, c.logFile()) })
	route("/exec", func(c container, w http.ResponseWriter, r *http.Request) {
		options, err := remotecommand.NewOptions(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		remotecommand.ServeExec(w, r, c, c.pod.Name, c.pod.UID, c.spec.Name, r.URL.Query()["command"], options,
			time.Hour, protocols.DefaultStreamCreationTimeout, protocols.SupportedStreamingProtocols)
	})
	server := &http.Server{
		Addr: fmt.Sprintf("%s:%d", n.address, kubeletPort), Handler: mux,
		TLSConfig: &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: authority},
	}
	return server.ListenAndServeTLS(n.pki+"/apiserver.crt", n.pki+"/apiserver.key")
}

// ExecInContainer implements remotecommand.Executor.
func (c container) ExecInContainer(_ context.Context, _ string, _ types.UID, _ string, command []string,
	stdin io.Reader, stdout, stderr io.WriteCloser, _ bool, _ <-chan terminal.TerminalSize, _ time.Duration,
) error {
	cmd := c.runtime(append([]string{"exec", c.id()}, command...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdin, stdout, stderr, time.Second
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return utilexec.CodeExitError{Err: err, Code: exit.ExitCode()}
	}
	return err
}
