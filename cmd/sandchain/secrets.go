package main

// This file implements `sandchain secrets`. A value is never an argument, which other users of the machine could read.

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"sandchain/internal/encoding/textfile"
	"sandchain/pkg/client"
)

func secretsCommand() *cobra.Command {
	var (
		r     remote
		hosts []string
	)
	set := &cobra.Command{
		Use:     "set NAME --host HOST",
		Short:   "Store a value, read from standard input, that code can send to some hosts and never see",
		Example: "  sandchain secrets set GITHUB_TOKEN --host api.github.com < token.txt",
		Args:    cobra.ExactArgs(1),
	}
	set.Flags().StringSliceVar(&hosts, "host", nil, "a `HOST` that may receive it; repeat this for more")
	r.attach(set, func(ctx context.Context, args []string) error {
		if len(hosts) == 0 {
			return errors.New("name the hosts that may receive the value, with --host")
		}
		value, err := readSecret(ctx, set)
		if err != nil {
			return err
		}
		secret, err := r.PutSecret(ctx, args[0], value, hosts)
		if err != nil {
			return err
		}
		if r.json {
			return printSafeJSON(r.stdout, secret)
		}
		r.notef("Stored. Code finds its placeholder in $%s. Its hosts must also be on the allowlist.", secret.Name)
		return nil
	})
	list := r.attach(&cobra.Command{Use: "list", Short: "List the secrets, without their values", Args: cobra.NoArgs}, func(ctx context.Context, _ []string) error {
		secrets, err := r.Secrets(ctx)
		if err != nil {
			return err
		}
		return printList(&r, "secrets", "NAME\tUPDATED\tHOSTS", secrets, func(s client.Secret) []any { return []any{s.Name, s.UpdatedAt, strings.Join(s.Hosts, ", ")} })
	})
	remove := r.attach(&cobra.Command{Use: "delete NAME", Short: "Remove a secret", Args: cobra.ExactArgs(1)}, func(ctx context.Context, args []string) error {
		return r.DeleteSecret(ctx, args[0])
	})
	return group("secrets", "Store, list and delete the credentials that code may use", set, list, remove)
}

func readSecret(ctx context.Context, cmd *cobra.Command) (string, error) {
	var (
		data []byte
		err  error
	)
	if file := asTerminal(cmd.InOrStdin()); file != nil {
		fmt.Fprint(cmd.ErrOrStderr(), "Value (not shown): ")
		data, err = term.ReadPassword(int(file.Fd()))
		fmt.Fprintln(cmd.ErrOrStderr())
	} else {
		data, err = readAllUntil(ctx, cmd.InOrStdin())
	}
	if err != nil {
		return "", err
	}
	value, err := textfile.Decode(data)
	return strings.TrimSpace(value), err
}
