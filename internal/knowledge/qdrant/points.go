package qdrant

import (
	"context"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"
	api "github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"sandchain/internal/knowledge"
	"sandchain/internal/store"
)

// This file writes and searches passages (short pieces of documents) as Qdrant points. A passage is one point with a
// sparse vector of its keywords and, if it was embedded, another with its dense vector.

// keywords names the sparse vector.
const keywords = "keywords"

// location returns the Qdrant collection that holds a collection's points, and the value of their "tenant" field. A
// built-in collection has a Qdrant collection of its own name. All others share research_docs, and are told apart by
// that field, so they need no collection, payload index or permission that the built-in ones do not. Neither a tenant's
// name nor a collection's can hold a slash.
func location(id store.CollectionID) (name, tenant string) {
	if slices.Contains(knowledge.BuiltIn, id.Collection) {
		return id.Collection, id.Tenant
	}
	return "research_docs", id.Tenant + "/" + id.Collection
}

func denseCollection(collection string, size int) string {
	return fmt.Sprintf("%s_%d", collection, size)
}

// sparse converts term weights to a sparse vector, indexed by each term's hash. Qdrant rejects a repeated index, so the
// weights of terms that collide are added.
func sparse(weights map[string]float32) (indices []uint32, values []float32) {
	byIndex := map[uint32]float32{}
	for term, weight := range weights {
		hash := fnv.New32a()
		_, _ = hash.Write([]byte(term))
		byIndex[hash.Sum32()] += weight
	}
	indices = slices.Sorted(maps.Keys(byIndex))
	for _, i := range indices {
		values = append(values, byIndex[i])
	}
	return indices, values
}

// Add stores passages, and makes the collections that they need.
func (x *Index) Add(ctx context.Context, d store.Document, first int, entries []knowledge.Entry) error {
	name, tenant := location(d.CollectionID())
	var byWords, byMeaning []*api.PointStruct
	for i, e := range entries {
		id := api.NewID(uuid.NewSHA1(uuid.Nil, fmt.Appendf(nil, "%s/%d", d.Version, first+i)).String())
		payload, err := api.TryValueMap(map[string]any{
			"tenant": tenant, "version": d.Version, "model": d.EmbeddingModel, "document": d.Name, "number": first + i, "place": e.Place, "text": e.Text,
		})
		if err != nil {
			return err
		}
		if len(e.Weights) > 0 {
			vectors := api.NewVectorsMap(map[string]*api.Vector{keywords: api.NewVectorSparse(sparse(e.Weights))})
			byWords = append(byWords, &api.PointStruct{Id: id, Payload: payload, Vectors: vectors})
		}
		if e.Vector != nil {
			byMeaning = append(byMeaning, &api.PointStruct{Id: id, Payload: payload, Vectors: api.NewVectorsDense(e.Vector)})
		}
	}
	err := x.upsert(ctx, first == 0, byWords, &api.CreateCollection{
		CollectionName:      name,
		SparseVectorsConfig: api.NewSparseVectorsConfig(map[string]*api.SparseVectorParams{keywords: {Modifier: api.Modifier_Idf.Enum()}}),
	})
	if size := len(entries[0].Vector); err == nil && size > 0 {
		err = x.upsert(ctx, first == 0, byMeaning, &api.CreateCollection{
			CollectionName: denseCollection(name, size),
			VectorsConfig:  api.NewVectorsConfig(&api.VectorParams{Size: uint64(size), Distance: api.Distance_Cosine}),
		})
	}
	return err
}

func (x *Index) upsert(ctx context.Context, prepare bool, points []*api.PointStruct, into *api.CreateCollection) error {
	return x.call(ctx, func(ctx context.Context) (err error) {
		if prepare {
			err = x.prepare(ctx, into)
		}
		if err == nil && len(points) > 0 {
			_, err = x.client.Upsert(ctx, &api.UpsertPoints{CollectionName: into.CollectionName, Wait: new(true), Points: points})
		}
		return err
	})
}

// prepare creates a collection and its payload indexes, if they are missing. Another process may be doing the same, or
// may have died half way.
func (x *Index) prepare(ctx context.Context, collection *api.CreateCollection) error {
	name := collection.CollectionName
	info, err := x.client.GetCollectionInfo(ctx, name)
	if status.Code(err) == codes.NotFound {
		if err = x.client.CreateCollection(ctx, collection); err != nil && strings.Contains(err.Error(), "already exists") {
			err = nil
		}
	}
	for _, field := range []string{"tenant", "version", "model"} {
		if err == nil && info.GetPayloadSchema()[field] == nil {
			_, err = x.client.CreateFieldIndex(ctx, &api.CreateFieldIndexCollection{
				CollectionName: name, FieldName: field, FieldType: api.FieldType_FieldTypeKeyword.Enum(), Wait: new(true),
				FieldIndexParams: api.NewPayloadIndexParamsKeyword(&api.KeywordIndexParams{IsTenant: new(field == "tenant")}),
			})
		}
	}
	return err
}

// Drop deletes the points of one version of a document. It looks in the collections of every vector size, because an
// unfinished ingestion has not recorded which it used.
func (x *Index) Drop(ctx context.Context, d store.Document) error {
	base, tenant := location(d.CollectionID())
	return x.call(ctx, func(ctx context.Context) error {
		names, err := x.client.ListCollections(ctx)
		for _, name := range names {
			size, sized := strings.CutPrefix(name, base+"_")
			if err == nil && (name == base || sized && strings.Trim(size, "0123456789") == "") {
				_, err = x.client.Delete(ctx, &api.DeletePoints{
					CollectionName: name, Wait: new(true), Points: api.NewPointsSelectorFilter(filter(tenant, api.NewMatchKeyword("version", d.Version))),
				})
			}
		}
		return err
	})
}

func filter(tenant string, more ...*api.Condition) *api.Filter {
	return &api.Filter{Must: append(more, api.NewMatchKeyword("tenant", tenant))}
}

// Match searches by keywords. Qdrant supplies each term's inverse document frequency, which it counts over all tenants.
func (x *Index) Match(ctx context.Context, collection store.CollectionID, terms, exclude []string, limit int) ([]knowledge.Hit, error) {
	weights := map[string]float32{}
	for _, term := range terms {
		weights[term] = 1
	}
	name, tenant := location(collection)
	return x.query(ctx, exclude, limit, &api.QueryPoints{
		CollectionName: name, Query: api.NewQuerySparse(sparse(weights)), Using: new(keywords), Filter: filter(tenant),
	})
}

// Near searches the embeddings of one model.
func (x *Index) Near(ctx context.Context, collection store.CollectionID, model string, vector []float32, exclude []string, limit int) ([]knowledge.Hit, error) {
	name, tenant := location(collection)
	return x.query(ctx, exclude, limit, &api.QueryPoints{
		CollectionName: denseCollection(name, len(vector)), Query: api.NewQueryDense(vector),
		Filter: filter(tenant, api.NewMatchKeyword("model", model)),
	})
}

func (x *Index) query(ctx context.Context, exclude []string, limit int, request *api.QueryPoints) (hits []knowledge.Hit, err error) {
	if len(exclude) > 0 {
		request.Filter.MustNot = []*api.Condition{api.NewMatchKeywords("version", exclude...)}
	}
	request.Limit, request.WithPayload = new(uint64(limit)), api.NewWithPayload(true)
	err = x.call(ctx, func(ctx context.Context) error {
		points, err := x.client.Query(ctx, request)
		for _, point := range points {
			p := point.GetPayload()
			hits = append(hits, knowledge.Hit{
				Version: p["version"].GetStringValue(), Number: int(p["number"].GetIntegerValue()),
				Place: p["place"].GetStringValue(), Text: p["text"].GetStringValue(),
			})
		}
		return err
	})
	return hits, err
}
