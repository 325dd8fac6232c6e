package client

// This file manages the documents that the agents search. A collection is a named group of documents, and a passage
// is one of the excerpts into which a document is split.

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"sandchain/pkg/event"
)

func collectionPath(collection string) string { return "/v1/collections/" + url.PathEscape(collection) }

func documentPath(collection, name string) string {
	return collectionPath(collection) + "/documents/" + strings.ReplaceAll(url.PathEscape(name), "%2F", "/")
}

// Ingest adds what r gives to a collection, in the place of any document of that name. The name's ending gives
// the format. Size is -1 if unknown. Progress, if set, is told how many of the passages are stored.
func (c *Client) Ingest(ctx context.Context, collection, name string, r io.Reader, size int64, progress func(done, total int)) (event.Document, error) {
	resp, err := c.put(ctx, documentPath(collection, name), r, size, "application/x-ndjson")
	if err != nil {
		return event.Document{}, err
	}
	defer resp.Body.Close()
	for lines := json.NewDecoder(resp.Body); ; {
		var line event.Ingestion
		switch err := lines.Decode(&line); {
		case err != nil:
			return event.Document{}, fmt.Errorf("the server's reply broke off, so ingest %q again: %w", name, err)
		case line.Document != nil:
			return *line.Document, nil
		case line.Status != 0:
			return event.Document{}, &Error{StatusCode: line.Status, Detail: line.Detail}
		case progress != nil:
			progress(line.Done, line.Total)
		}
	}
}

// Collections lists the collections that have documents, by name.
func (c *Client) Collections(ctx context.Context) ([]event.Collection, error) {
	var reply struct{ Collections []event.Collection }
	err := c.call(ctx, http.MethodGet, "/v1/collections", &reply)
	return reply.Collections, err
}

// Documents lists all of a collection's documents, by name.
func (c *Client) Documents(ctx context.Context, collection string) ([]event.Document, error) {
	all := []event.Document{}
	for cursor := ""; ; {
		var page struct {
			Documents []event.Document
			Next      string `json:"next_cursor"`
		}
		err := c.call(ctx, http.MethodGet, collectionPath(collection)+"/documents?limit=1000&cursor="+url.QueryEscape(cursor), &page)
		if all, cursor = append(all, page.Documents...), page.Next; err != nil || cursor == "" {
			return all, err
		}
	}
}

// RemoveDocument deletes a document and its passages.
func (c *Client) RemoveDocument(ctx context.Context, collection, name string) error {
	return c.call(ctx, http.MethodDelete, documentPath(collection, name), nil)
}

// Search returns the passages that a specialist would be given for a query.
func (c *Client) Search(ctx context.Context, collection, query string) (found event.Found, err error) {
	err = c.call(ctx, http.MethodGet, collectionPath(collection)+"/search?q="+url.QueryEscape(strings.Join(strings.Fields(query), " ")), &found)
	return found, err
}
