package app

import (
	"cmp"
	"context"
	"errors"
	"net/http"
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
	p.library = &knowledge.Library{Store: p.store, Index: index.NewSQL(p.store), MaxBytes: p.Knowledge.MaxDocumentBytes}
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

// searches returns the search tools.
func (p *process) searches() (map[string]chain.Search, error) {
	searches := map[string]chain.Search{}
	for _, collection := range knowledge.Collections {
		subject := strings.TrimSuffix(collection, "_docs")
		searches[subject+"_search"] = chain.Search{
			Description: "Searches the user's " + subject + " documents.", Documents: true,
			Find: func(ctx context.Context, tenant, query string) (event.Found, error) {
				found, err := p.library.Search(ctx, store.CollectionID{Tenant: tenant, Collection: collection}, query, knowledge.DefaultLimit)
				if _, explained := errors.AsType[knowledge.Unavailable](err); err != nil && !explained {
					p.logger.Error("a search failed", "collection", collection, "error", err)
					err = errors.New("the database could not be read; the server's log has the cause")
				}
				return found, err
			},
		}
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
