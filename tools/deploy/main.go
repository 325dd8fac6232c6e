// Command deploy does the parts of `make deploy` that need more than a shell: it builds and pushes images, writes a
// kustomize overlay, and creates Secrets. The Makefile runs it at the top of the checkout.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
)

const usage = `usage:
  deploy images ARCH           pack the programs in bin/linux, and the sandbox's root, into bin/images
  deploy push REPOSITORY       send those images to a registry
  deploy secrets               make the Secrets in the current cluster
  deploy overlay [COMPONENT…]  write bin/deploy/kustomization.yaml, for the current cluster`

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	switch {
	case len(args) == 2 && args[0] == "images":
		return packAll(args[1])
	case len(args) == 2 && args[0] == "push":
		return pushAll(ctx, args[1])
	case len(args) == 0 || args[0] != "secrets" && args[0] != "overlay":
		return errors.New(usage)
	}
	s, err := readSettings(".env", os.Getenv)
	if err != nil {
		return err
	}
	api, err := connect()
	if err != nil {
		return err
	}
	note, err := s.fitToCluster(ctx, api)
	if err != nil {
		return err
	}
	if args[0] == "secrets" {
		return makeSecrets(ctx, api, s)
	}
	fmt.Print(note)
	images, err := readReferences()
	if err != nil {
		return err
	}
	return writeOverlay("bin/deploy", s, images, args[1:])
}
