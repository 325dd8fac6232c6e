package service

import (
	"errors"

	"sandchain/internal/store"
)

// Page asks for part of a list.
type Page struct {
	// Cursor is what the page before gave as its next one. It is empty for the first page.
	Cursor string
	Limit  int
}

// readPage asks list for one item more than the page holds, to learn whether there is a next page. The cursor of that
// is the name of this page's last item.
func readPage[T any](page Page, name func(T) string, list func(cursor string, limit int) ([]T, error)) (items []T, next string, err error) {
	items, err = list(page.Cursor, page.Limit+1)
	if errors.Is(err, store.ErrNotFound) {
		err = Invalid.Errorf(`the parameter "cursor" names nothing in this list: pass the next_cursor of the page before, or start again without one`)
	}
	if err != nil || len(items) <= page.Limit {
		return items, "", err
	}
	return items[:page.Limit], name(items[page.Limit-1]), nil
}
