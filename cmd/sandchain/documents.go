package main

// This file implements `sandchain documents`, which lists, searches and removes a server's documents.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"sandchain/pkg/event"
)

type documentOptions struct {
	remote
	collection string
}

func documentsCommand() *cobra.Command {
	var o documentOptions
	command := func(use, short string, args cobra.PositionalArgs, run func(context.Context, []string) error) *cobra.Command {
		cmd := &cobra.Command{Use: use, Short: short, Args: args}
		addCollectionFlag(cmd, &o.collection)
		return o.attach(cmd, run)
	}
	return group("documents", "List, search and remove ingested documents",
		o.attach(&cobra.Command{Use: "collections", Short: "List the collections that have documents", Args: cobra.NoArgs}, o.listCollections),
		command("list", "List the documents of one collection, or of all", cobra.NoArgs, o.list),
		command("search QUERY --collection NAME", "Show the passages that a specialist would be given", cobra.MinimumNArgs(1), o.search),
		command("remove NAME... --collection NAME", "Remove documents; a name that ends in / removes a folder's", cobra.MinimumNArgs(1), o.remove))
}

const noDocuments = "There are no documents. Add some with `sandchain ingest`."

func (o *documentOptions) listCollections(ctx context.Context, _ []string) error {
	collections, err := o.Collections(ctx)
	switch {
	case err != nil:
		return err
	case o.json:
		return printSafeJSON(o.stdout, map[string]any{"collections": collections})
	case len(collections) == 0:
		o.notef(noDocuments)
		return nil
	}
	table := tabwriter.NewWriter(o.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "COLLECTION\tDOCUMENTS\tPASSAGES")
	for _, c := range collections {
		fmt.Fprintf(table, "%s\t%d\t%d\n", safeLine(c.Name), c.Documents, c.Passages)
	}
	return table.Flush()
}

// selected returns the collection that --collection names, or else all that have documents.
func (o *documentOptions) selected(ctx context.Context) ([]event.Collection, error) {
	if o.collection == "" {
		return o.Collections(ctx)
	}
	name, err := needCollection(o.collection)
	return []event.Collection{{Name: name}}, err
}

func (o *documentOptions) list(ctx context.Context, _ []string) error {
	collections, err := o.selected(ctx)
	if err != nil {
		return err
	}
	all := []event.Document{}
	for _, collection := range collections {
		documents, err := o.Documents(ctx, collection.Name)
		if err != nil {
			return err
		}
		all = append(all, documents...)
	}
	if o.json {
		return printSafeJSON(o.stdout, map[string]any{"documents": all})
	}
	if len(all) == 0 {
		o.notef(noDocuments)
		return nil
	}
	table := tabwriter.NewWriter(o.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "COLLECTION\tNAME\tPASSAGES\tEMBEDDED WITH")
	for _, d := range all {
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\n", safeLine(d.Collection), safeText(d.Name), d.Passages, safeLine(cmp.Or(d.EmbeddingModel, "-")))
	}
	return table.Flush()
}

func (o *documentOptions) search(ctx context.Context, query []string) error {
	collection, err := needCollection(o.collection)
	if err != nil {
		return err
	}
	found, err := o.Search(ctx, collection, strings.Join(query, " "))
	if err != nil {
		return err
	}
	if o.json {
		return printSafeJSON(o.stdout, found)
	}
	for i, p := range found.Passages {
		fmt.Fprintf(o.stdout, "%d. %s (%s)\n   %s\n", i+1, safeLine(p.Title), safeLine(p.Document), safeLine(p.Text))
	}
	if len(found.Passages) == 0 {
		o.notef("Nothing was found.")
	}
	if found.Warning != "" {
		o.notef("Note: %s.", found.Warning)
	}
	return nil
}

func (o *documentOptions) remove(ctx context.Context, names []string) error {
	collection, err := needCollection(o.collection)
	if err != nil {
		return err
	}
	documents, err := o.Documents(ctx, collection)
	if err != nil {
		return err
	}
	removed := []string{}
	for _, name := range names {
		before := len(removed)
		for _, d := range documents {
			if d.Name == name || strings.HasSuffix(name, "/") && strings.HasPrefix(d.Name, name) {
				if err := o.RemoveDocument(ctx, collection, d.Name); err != nil {
					return err
				}
				removed = append(removed, d.Name)
				o.progressf("Removed %s", d.Name)
			}
		}
		if len(removed) == before {
			err = errors.Join(err, fmt.Errorf("%s has no document %q: `sandchain documents list` shows the names", collection, name))
		}
	}
	if o.json {
		err = errors.Join(err, printSafeJSON(o.stdout, map[string]any{"removed": removed}))
	}
	return err
}
