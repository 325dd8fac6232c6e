package llm

import (
	"maps"
	"sync"
	"time"
)

// cacheTTL is how long anything that was found out about a provider is relied on.
const cacheTTL = 15 * time.Minute

// cache is a map whose entries expire cacheTTL after they were made. Its zero value is empty, and safe to share.
type cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]cacheEntry[V]
}

type cacheEntry[V any] struct {
	value   V
	expires time.Time
}

func (c *cache[K, V]) get(key K, now time.Time) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry := c.entries[key]; now.Before(entry.expires) {
		return entry.value, true
	}
	return value, false
}

// update replaces key's value, which is zero if there is none, with what change makes of it.
// It returns when the entry expires, which no update postpones.
func (c *cache[K, V]) update(key K, now time.Time, change func(V) V) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[K]cacheEntry[V]{}
	}
	maps.DeleteFunc(c.entries, func(_ K, e cacheEntry[V]) bool { return !now.Before(e.expires) })
	entry, ok := c.entries[key]
	if !ok {
		entry.expires = now.Add(cacheTTL)
	}
	entry.value = change(entry.value)
	c.entries[key] = entry
	return entry.expires
}

func (c *cache[K, V]) set(key K, now time.Time, value V) {
	c.update(key, now, func(V) V { return value })
}
