package knowledge

// This file names and lists collections. A collection is a named group of one tenant's documents, and exists for as
// long as it has any.

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// BuiltIn lists the collections that the built-in specialists search.
var BuiltIn = []string{"research_docs", "finance_docs", "legal_docs"}

// CanonicalName returns the name under which a collection is stored. A built-in one may be given in any case, and
// without its ending: "Legal" is legal_docs. Any other name is stored as it is.
func CanonicalName(name string) string {
	if full := strings.TrimSuffix(strings.ToLower(name), "_docs") + "_docs"; slices.Contains(BuiltIn, full) {
		return full
	}
	return name
}

// Collections returns a tenant's collections that have published documents, by name.
func (l *Library) Collections(ctx context.Context, tenant string) ([]event.Collection, error) {
	return l.Store.Documents.Collections(ctx, tenant, l.Index.Name())
}

// SearchOrWarn is Search for a name that a user gave, and may have mistyped. If the collection has no documents, the
// result's warning names those that have.
func (l *Library) SearchOrWarn(ctx context.Context, collection store.CollectionID, text string, limit int) (event.Found, error) {
	const maxNamed = 20
	found, err := l.Search(ctx, collection, text, limit)
	if err != nil || len(found.Passages) > 0 {
		return found, err
	}
	existing, err := l.Collections(ctx, collection.Tenant)
	if err != nil || slices.ContainsFunc(existing, func(c event.Collection) bool { return c.Name == collection.Collection }) {
		return found, err
	}
	var names []string
	for _, c := range existing[:min(len(existing), maxNamed)] {
		names = append(names, strconv.Quote(c.Name))
	}
	if len(existing) > maxNamed {
		names = append(names, fmt.Sprintf("and %d more", len(existing)-maxNamed))
	}
	others := "nor has any other: add some with `sandchain ingest`"
	if len(names) > 0 {
		others = "but these have: " + strings.Join(names, ", ")
	}
	found.Warning = fmt.Sprintf("the collection %q has no documents, %s", collection.Collection, others)
	return found, nil
}
