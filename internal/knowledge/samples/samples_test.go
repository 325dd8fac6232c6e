package samples

import (
	"strings"
	"testing"

	"sandchain/internal/knowledge/index"
	"sandchain/internal/knowledge/knowledgetest"
	"sandchain/internal/store/storetest"
)

func TestEachSampleSaysThatItIsInvented(t *testing.T) {
	for _, s := range All() {
		if !strings.Contains(string(s.Data), "invented sample") {
			t.Error(s.Name)
		}
	}
}

func TestSamplesAreNotLoadedBesideATenantsOwnDocuments(t *testing.T) {
	st := storetest.SQLite(t).Store
	fresh, used := knowledgetest.NewFixture(t, st, index.NewSQL(st)), knowledgetest.NewFixture(t, st, index.NewSQL(st))
	used.Put("z.txt", "mine")
	for _, s := range []knowledgetest.Fixture{fresh, fresh, used} {
		if err := Load(t.Context(), s.Library, s.Tenant); err != nil {
			t.Fatal(err)
		}
	}
	fresh.Want("Rotterdam", "samples/warehouse-lease.md")
	used.Want("Rotterdam")
}
