package event

// This file defines the replies about documents. To ingest a document is to split it into excerpts (passages) and
// index them for search, in a named group of documents (a collection).

import "time"

// Collection is a named group of documents, with how many documents and passages can be searched in it.
type Collection struct {
	Name      string `json:"name"`
	Documents int    `json:"documents"`
	Passages  int    `json:"passages"`
}

// Document is a file that has been ingested into a collection.
type Document struct {
	Collection string `json:"collection"`
	Name       string `json:"name"`
	Title      string `json:"title"`
	Size       int64  `json:"size"`
	SHA256     string `json:"sha256"`
	Passages   int    `json:"passages"`
	// EmbeddingModel is empty if the document is indexed by its words alone.
	EmbeddingModel string    `json:"embedding_model"`
	IngestedAt     time.Time `json:"ingested_at"`
	// Warning says what part of the file could not be read. Only the reply to its ingestion has it.
	Warning string `json:"warning,omitempty"`
}

// Ingestion is a line of an ingestion's progress. The last has the Document, or the Status and Detail of a failure.
type Ingestion struct {
	Done     int       `json:"done"`
	Total    int       `json:"total"`
	Document *Document `json:"document,omitempty"`
	Status   int       `json:"status,omitempty"`
	Detail   string    `json:"detail,omitempty"`
}

// Found is the result of a search: its passages, best first.
type Found struct {
	Passages []Source `json:"passages"`
	// Warning says why the search went by keywords alone, for some documents or for all, or that the collection is empty.
	Warning string `json:"warning,omitempty"`
}
