package app

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"sandchain/internal/knowledge"
	"sandchain/internal/knowledge/index"
	"sandchain/internal/store"
	"sandchain/internal/store/storetest"
	"sandchain/pkg/event"
)

func TestEachCollectionHasItsOwnValidToolName(t *testing.T) {
	c, valid := collections{&process{}}, regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	taken := []string{"web_search"}
	for _, collection := range []string{
		"legal_docs", "hr", "hr_docs", "HR", "web", "a b", "a_b", "a.b", toolSubject("a b"), "人事", "法務",
		strings.Repeat("x", 57), strings.Repeat("x", 58), strings.Repeat("x", 128),
	} {
		name, search := c.Tool(collection)
		if !valid.MatchString(name) || slices.Contains(taken, name) || !strings.Contains(search.Description, strings.TrimSuffix(collection, "_docs")) {
			t.Errorf("%q got the tool %q: %s", collection, name, search.Description)
		}
		taken = append(taken, name)
	}
	if taken[1] != "legal_search" || taken[2] != "hr_search" {
		t.Errorf("got %q", taken)
	}
}

func TestOnlyAnEmptyCollectionThatIsNotBuiltInGivesAWarning(t *testing.T) {
	st := storetest.SQLite(t).Store
	c := collections{&process{library: &knowledge.Library{Store: st, Index: index.NewSQL(st)}}}
	d := store.Document{Tenant: "t", IndexName: c.p.library.Index.Name(), Document: event.Document{Collection: "hr", Name: "a.txt"}}
	if err := st.Documents.Stage(t.Context(), &d); err != nil {
		t.Fatal(err)
	}
	if err := st.Documents.Publish(t.Context(), d); err != nil {
		t.Fatal(err)
	}
	if names, err := c.Names(t.Context(), "t"); err != nil || !slices.Equal(names, []string{"hr"}) {
		t.Errorf("got %q, %v", names, err)
	}
	for collection, warns := range map[string]bool{"legal_docs": false, "hrr": true} {
		_, search := c.Tool(collection)
		if found, err := search.Find(t.Context(), "t", "leave"); err != nil || strings.Contains(found.Warning, `"hr"`) != warns {
			t.Errorf("%s gave %+v, %v", collection, found, err)
		}
	}
}
