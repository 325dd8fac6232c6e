// Package samples holds a few documents to try search with, which Load ingests. A language model wrote them, and all in
// them is invented.
package samples

import (
	"bytes"
	"context"
	"embed"
	"io/fs"
	"path"
	"slices"

	"sandchain/internal/knowledge"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

//go:embed *_docs
var files embed.FS

// Sample is a document, with the name that it is ingested under.
type Sample struct {
	Collection, Name string
	Data             []byte
}

// All returns the samples.
func All() []Sample {
	var all []Sample
	// Nothing can go wrong in reading what is embedded.
	paths, _ := fs.Glob(files, "*/*")
	for _, p := range paths {
		data, _ := files.ReadFile(p)
		all = append(all, Sample{path.Dir(p), "samples/" + path.Base(p), data})
	}
	return all
}

// Load ingests the samples, unless the tenant has a document of its own, which invented facts should not be mixed with.
func Load(ctx context.Context, library *knowledge.Library, tenant string) error {
	all := All()
	collections, err := library.Collections(ctx, tenant)
	if err != nil {
		return err
	}
	for _, collection := range collections {
		held, err := library.List(ctx, store.CollectionID{Tenant: tenant, Collection: collection.Name}, "", len(all)+1)
		if err != nil || slices.ContainsFunc(held, func(d event.Document) bool {
			return !slices.ContainsFunc(all, func(s Sample) bool { return s.Name == d.Name })
		}) {
			return err
		}
	}
	for _, s := range all {
		if _, err := library.Ingest(ctx, store.CollectionID{Tenant: tenant, Collection: s.Collection}, s.Name, bytes.NewReader(s.Data), func(int, int) {}); err != nil {
			return err
		}
	}
	return nil
}
