package qdrant_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"sandchain/internal/knowledge"
	"sandchain/internal/knowledge/knowledgetest"
	"sandchain/internal/knowledge/qdrant"
	"sandchain/internal/store/storetest"
)

func open(t *testing.T, url, key string) *qdrant.Index {
	index, err := qdrant.Open(url, key)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = index.Close() })
	return index
}

func TestContract(t *testing.T) {
	url, _ := startServer(t)
	knowledgetest.Run(t, storetest.SQLite(t).Store, open(t, url, serverKey))
}

func TestContractOnARealServer(t *testing.T) {
	if os.Getenv("QDRANT_URL") == "" {
		t.Skip("QDRANT_URL is not set")
	}
	knowledgetest.Run(t, storetest.SQLite(t).Store, open(t, os.Getenv("QDRANT_URL"), os.Getenv("QDRANT_API_KEY")))
}

func TestFailuresNameTheirRemedy(t *testing.T) {
	url, server := startServer(t)
	collection := knowledgetest.NewFixture(t, storetest.SQLite(t).Store, open(t, url, serverKey))
	collection.Put("a.txt", "herons")
	server.mu.Lock()
	clear(server.collections)
	server.mu.Unlock()
	for remedy, index := range map[string]*qdrant.Index{
		"QDRANT_URL":        open(t, "http://127.0.0.1:1", serverKey),
		"QDRANT_API_KEY":    open(t, url, "wrong"),
		"ingest them again": open(t, url, serverKey),
	} {
		library := *collection.Library
		library.Index = index
		_, err := library.Search(t.Context(), collection.CollectionID, "herons", 5)
		if _, told := errors.AsType[knowledge.Unavailable](err); !told || !strings.Contains(err.Error(), remedy) {
			t.Errorf("want %q, got %v", remedy, err)
		}
	}
	collection.Put("a.txt", "herons")
	collection.Want("herons", "a.txt")
}

func TestANewNameMakesNoQdrantCollection(t *testing.T) {
	url, server := startServer(t)
	collection := knowledgetest.NewFixture(t, storetest.SQLite(t).Store, open(t, url, serverKey))
	for _, collection.Collection = range []string{"research_docs", "hr", "sales"} {
		collection.Put("a.txt", "herons")
	}
	server.mu.Lock()
	defer server.mu.Unlock()
	if len(server.collections) != 1 || server.collections["research_docs"] == nil {
		t.Errorf("Qdrant has %v", server.collections)
	}
}
