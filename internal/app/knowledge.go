package app

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"sandchain/internal/chain"
	"sandchain/internal/knowledge"
	"sandchain/internal/knowledge/index"
	"sandchain/internal/knowledge/qdrant"
	"sandchain/internal/knowledge/samples"
	"sandchain/internal/knowledge/web"
	"sandchain/internal/llm"
	"sandchain/internal/llm/local"
	"sandchain/internal/service"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// Knowledge holds the settings of documents and web search.
type Knowledge struct {
	QdrantURL, QdrantKey string
	Embedding            llm.Config
	LocalEmbeddingModel  string
	MaxDocumentBytes     int64
	WebSearch            web.Config
	LoadSamples          bool
}

func (k *Knowledge) table() []setting {
	return []setting{
		{"QDRANT_URL", "", webURL(&k.QdrantURL)},
		{"QDRANT_API_KEY", "", text(&k.QdrantKey)},
		{"SANDCHAIN_EMBEDDING_MODEL", "", text(&k.Embedding.Model)},
		{"SANDCHAIN_EMBEDDING_API_BASE", "", webURL(&k.Embedding.BaseURL)},
		{"SANDCHAIN_EMBEDDING_API_KEY", "", text(&k.Embedding.APIKey)},
		{"SANDCHAIN_LOCAL_EMBEDDING_MODEL", "", text(&k.LocalEmbeddingModel)},
		{"SANDCHAIN_MAX_DOCUMENT", "32MiB", size(&k.MaxDocumentBytes)},
		{"SANDCHAIN_WEB_SEARCH", "duckduckgo", oneOf(&k.WebSearch.Provider, web.Providers...)},
		{"SANDCHAIN_WEB_SEARCH_URL", "", webURL(&k.WebSearch.URL)},
		{"SANDCHAIN_WEB_SEARCH_KEY", "", text(&k.WebSearch.Key)},
	}
}

// openLibrary makes no connection, so it adds nothing to a role's start.
func (p *process) openLibrary(ctx context.Context) (err error) {
	p.library = &knowledge.Library{Store: p.store, Index: index.NewSQL(p.store), Read: p.runtime.Read, MaxBytes: p.Knowledge.MaxDocumentBytes}
	if p.Knowledge.QdrantURL != "" {
		index, err := qdrant.Open(p.Knowledge.QdrantURL, p.Knowledge.QdrantKey)
		if err != nil {
			return err
		}
		p.onClose(index.Close)
		p.library.Index = index
	}
	p.library.Embedder, err = p.openEmbedder(ctx)
	return err
}

func (p *process) openEmbedder(ctx context.Context) (knowledge.Embedder, error) {
	cfg := p.Knowledge.Embedding
	cfg.Proxy, cfg.Timeout = http.ProxyFromEnvironment, p.Model.Timeout
	// The chat provider's key goes to no other address.
	if cfg.BaseURL == "" {
		cfg.BaseURL, cfg.APIKey = p.Model.BaseURL, cmp.Or(cfg.APIKey, p.Model.APIKey)
	}
	switch {
	case strings.EqualFold(cfg.Model, "off"):
		return nil, nil
	case cfg.Model != "" && cfg.BaseURL == "" && cfg.APIKey == "":
		return nil, errors.New("SANDCHAIN_EMBEDDING_MODEL needs an endpoint: set SANDCHAIN_EMBEDDING_API_BASE, OPENAI_API_BASE or OPENAI_API_KEY")
	case cfg.Model != "":
	case p.Knowledge.Embedding.BaseURL != "":
		return nil, errors.New("SANDCHAIN_EMBEDDING_API_BASE is set, so name its model in SANDCHAIN_EMBEDDING_MODEL")
	case p.Knowledge.LocalEmbeddingModel != "" || p.ServeLocalModel && !p.hasProvider():
		embedder := p.LocalModel
		embedder.Model, embedder.Embeddings = cmp.Or(p.Knowledge.LocalEmbeddingModel, local.DefaultEmbeddingModel), true
		cfg.Resolve = p.startLocal(ctx, embedder).Endpoint
	default:
		return nil, nil
	}
	return llm.New(cfg).Embed, nil
}

// collections lists a tenant's collections of documents, and makes their search tools.
type collections struct{ p *process }

// Names returns the stored names of the collections that have documents, sorted.
func (c collections) Names(ctx context.Context, tenant string) ([]string, error) {
	all, err := c.p.library.Collections(ctx, tenant)
	names := make([]string, len(all))
	for i, collection := range all {
		names[i] = collection.Name
	}
	return names, err
}

// Tool returns the name of the tool that searches a collection, and the tool.
func (c collections) Tool(collection string) (string, chain.Search) {
	collection = knowledge.CanonicalName(collection)
	subject, description := toolSubject(collection), fmt.Sprintf("Searches the user's documents in the collection %q.", collection)
	search := c.p.library.SearchOrWarn
	// Specialists search the built-in collections unasked, so an empty one is no cause for a note under the answer.
	if slices.Contains(knowledge.BuiltIn, collection) {
		subject, search = strings.TrimSuffix(collection, "_docs"), c.p.library.Search
		description = "Searches the user's " + subject + " documents."
	}
	return subject + "_search", chain.Search{
		Description: description, Documents: true,
		Find: func(ctx context.Context, tenant, query string) (event.Found, error) {
			found, err := search(ctx, store.CollectionID{Tenant: tenant, Collection: collection}, query, knowledge.DefaultLimit)
			if _, explained := errors.AsType[knowledge.Unavailable](err); err != nil && !explained {
				c.p.logger.Error("a search failed", "collection", collection, "error", err)
				err = errors.New("the database could not be read; the server's log has the cause")
			}
			return found, err
		},
	}
}

var (
	notInToolName = regexp.MustCompile(`[^a-zA-Z0-9_-]+`)
	endsInHash    = regexp.MustCompile(`_[0-9a-f]{12}$`)
)

// toolSubject returns the part of a tool's name before "_search". Providers allow a tool's name only 64 ASCII letters,
// digits, hyphens and underscores. A collection's name that does not fit, or could be taken for another tool's, is
// cut down and given a hash.
func toolSubject(collection string) string {
	const maxBytes = 64 - len("_search")
	subject := notInToolName.ReplaceAllString(collection, "_")
	if subject == collection && len(subject) <= maxBytes && subject != "web" && !endsInHash.MatchString(subject) {
		return subject
	}
	hash := fmt.Sprintf("_%.6x", sha256.Sum256([]byte(collection)))
	return subject[:min(len(subject), maxBytes-len(hash))] + hash
}

// searches returns the search tools of the built-in collections, and of the web.
func (p *process) searches() (map[string]chain.Search, error) {
	searches := map[string]chain.Search{}
	for _, collection := range knowledge.BuiltIn {
		name, search := collections{p}.Tool(collection)
		searches[name] = search
	}
	engine, err := web.New(p.Knowledge.WebSearch)
	if engine != nil {
		searches["web_search"] = chain.Search{Description: "Searches the web.", Find: func(ctx context.Context, _, query string) (event.Found, error) {
			pages, err := engine.Search(ctx, query)
			return event.Found{Passages: pages}, err
		}}
	}
	return searches, err
}

// maintainLibrary runs in the gateway. It clears up after failed ingestions, and loads the samples if asked to.
func (p *process) maintainLibrary() {
	p.runPeriodically(time.Minute, "delete unused passages", func(ctx context.Context) error { return p.library.Sweep(ctx, time.Now()) })
	if !p.Knowledge.LoadSamples {
		return
	}
	// It keeps trying, since the embedding model may still be on its way.
	loaded := false
	p.runPeriodically(2*time.Second, "load the sample documents yet", func(ctx context.Context) (err error) {
		if !loaded {
			err = samples.Load(ctx, p.library, service.DefaultTenant)
			loaded = err == nil
		}
		return err
	})
}
