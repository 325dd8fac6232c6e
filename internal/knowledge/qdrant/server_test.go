package qdrant_test

import (
	"cmp"
	"context"
	"maps"
	"math"
	"net"
	"slices"
	"sync"
	"testing"

	"github.com/google/uuid"
	api "github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

const serverKey = "qdrant-key"

// server implements the calls that the index makes, from the services that Qdrant's own definition generates. It is
// as strict as Qdrant's strict mode: it refuses to filter by a field that has no index.
type server struct {
	mu          sync.Mutex
	collections map[string]*collection
}

type collection struct {
	*api.CreateCollection
	indexed map[string]*api.PayloadSchemaInfo
	points  map[string]*api.PointStruct
}

func startServer(t *testing.T) (url string, s *server) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s = &server{collections: map[string]*collection{}}
	rpc := grpc.NewServer(grpc.UnaryInterceptor(s.admit))
	api.RegisterCollectionsServer(rpc, collectionsService{server: s})
	api.RegisterPointsServer(rpc, pointsService{server: s})
	go func() { _ = rpc.Serve(listener) }()
	t.Cleanup(rpc.Stop)
	return "http://" + listener.Addr().String(), s
}

func (s *server) admit(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	if !slices.Contains(metadata.ValueFromIncomingContext(ctx, "api-key"), serverKey) {
		return nil, status.Error(codes.Unauthenticated, "Invalid API key or JWT")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	_, creates := request.(*api.CreateCollection)
	if named, ok := request.(interface{ GetCollectionName() string }); ok && !creates && s.collections[named.GetCollectionName()] == nil {
		return nil, status.Errorf(codes.NotFound, "Not found: Collection `%s` doesn't exist!", named.GetCollectionName())
	}
	return handle(ctx, request)
}

type collectionsService struct {
	api.UnimplementedCollectionsServer
	*server
}

func (s collectionsService) Create(_ context.Context, r *api.CreateCollection) (*api.CollectionOperationResponse, error) {
	if s.collections[r.CollectionName] != nil {
		return nil, status.Errorf(codes.AlreadyExists, "Wrong input: Collection `%s` already exists!", r.CollectionName)
	}
	s.collections[r.CollectionName] = &collection{r, map[string]*api.PayloadSchemaInfo{}, map[string]*api.PointStruct{}}
	return &api.CollectionOperationResponse{Result: true}, nil
}

func (s collectionsService) Get(_ context.Context, r *api.GetCollectionInfoRequest) (*api.GetCollectionInfoResponse, error) {
	return &api.GetCollectionInfoResponse{Result: &api.CollectionInfo{PayloadSchema: maps.Clone(s.collections[r.CollectionName].indexed)}}, nil
}

func (s collectionsService) List(context.Context, *api.ListCollectionsRequest) (*api.ListCollectionsResponse, error) {
	reply := &api.ListCollectionsResponse{}
	for name := range s.collections {
		reply.Collections = append(reply.Collections, &api.CollectionDescription{Name: name})
	}
	return reply, nil
}

type pointsService struct {
	api.UnimplementedPointsServer
	*server
}

func done() (*api.PointsOperationResponse, error) {
	return &api.PointsOperationResponse{Result: &api.UpdateResult{Status: api.UpdateStatus_Completed}}, nil
}

func wrongInput(why string) error { return status.Error(codes.InvalidArgument, "Wrong input: "+why) }

func (s pointsService) CreateFieldIndex(_ context.Context, r *api.CreateFieldIndexCollection) (*api.PointsOperationResponse, error) {
	s.collections[r.CollectionName].indexed[r.FieldName] = &api.PayloadSchemaInfo{DataType: api.PayloadSchemaType_Keyword}
	return done()
}

func (c *collection) checkDense(v *api.DenseVector) error {
	if params := c.GetVectorsConfig().GetParams(); params == nil || int(params.Size) != len(v.GetData()) || params.Distance != api.Distance_Cosine {
		return wrongInput("Vector dimension error")
	}
	return nil
}

func (c *collection) checkSparse(name string, v *api.SparseVector) error {
	unique := slices.Compact(slices.Sorted(slices.Values(v.GetIndices())))
	if c.GetSparseVectorsConfig().GetMap()[name] == nil || v == nil || len(unique) != len(v.Values) {
		return wrongInput("no such sparse vector, or its indices are not unique")
	}
	return nil
}

func (s pointsService) Upsert(_ context.Context, r *api.UpsertPoints) (*api.PointsOperationResponse, error) {
	c := s.collections[r.CollectionName]
	for _, p := range r.Points {
		_, err := uuid.Parse(p.GetId().GetUuid())
		if v := p.GetVectors().GetVector(); v != nil {
			err = cmp.Or(err, c.checkDense(v.GetDense()))
		}
		for name, v := range p.GetVectors().GetVectors().GetVectors() {
			err = cmp.Or(err, c.checkSparse(name, v.GetSparse()))
		}
		if err != nil {
			return nil, err
		}
		// A write that is not waited for need not be seen by the next read.
		if r.GetWait() {
			c.points[p.Id.GetUuid()] = p
		}
	}
	return done()
}

func (c *collection) matching(filter *api.Filter) (points []*api.PointStruct, err error) {
	points = slices.Collect(maps.Values(c.points))
	for wanted, conditions := range map[bool][]*api.Condition{true: filter.GetMust(), false: filter.GetMustNot()} {
		for _, condition := range conditions {
			field := condition.GetField()
			if c.indexed[field.GetKey()] == nil {
				return nil, wrongInput("Index required but not found for " + field.GetKey())
			}
			values := []string{field.Match.GetKeyword()}
			if anyOf := field.Match.GetKeywords(); anyOf != nil {
				values = anyOf.Strings
			}
			points = slices.DeleteFunc(points, func(p *api.PointStruct) bool {
				return slices.Contains(values, p.Payload[field.Key].GetStringValue()) != wanted
			})
		}
	}
	return points, nil
}

func (s pointsService) Delete(_ context.Context, r *api.DeletePoints) (*api.PointsOperationResponse, error) {
	c := s.collections[r.CollectionName]
	points, err := c.matching(r.GetPoints().GetFilter())
	if err != nil {
		return nil, err
	}
	for _, p := range points {
		delete(c.points, p.Id.GetUuid())
	}
	return done()
}

func (s pointsService) Query(_ context.Context, r *api.QueryPoints) (*api.QueryResponse, error) {
	c, query := s.collections[r.CollectionName], r.GetQuery().GetNearest()
	points, err := c.matching(r.Filter)
	scores := map[*api.PointStruct]float32{}
	if sparse := query.GetSparse(); sparse != nil {
		err = cmp.Or(err, c.checkSparse(r.GetUsing(), sparse))
		c.scoreSparse(r.GetUsing(), sparse, scores)
		points = slices.DeleteFunc(points, func(p *api.PointStruct) bool { return scores[p] == 0 })
	} else if err = cmp.Or(err, c.checkDense(query.GetDense())); err == nil {
		for _, p := range points {
			for i, x := range p.Vectors.GetVector().GetDense().GetData() {
				scores[p] += x * query.GetDense().Data[i] // The index sends vectors of length 1.
			}
		}
	}
	slices.SortFunc(points, func(a, b *api.PointStruct) int { return cmp.Compare(scores[b], scores[a]) })
	reply := &api.QueryResponse{}
	for _, p := range points[:min(len(points), int(cmp.Or(r.GetLimit(), 10)))] {
		scored := &api.ScoredPoint{Id: p.Id, Score: scores[p]}
		if r.GetWithPayload().GetEnable() {
			scored.Payload = p.Payload
		}
		reply.Result = append(reply.Result, scored)
	}
	return reply, err
}

func (c *collection) scoreSparse(name string, query *api.SparseVector, scores map[*api.PointStruct]float32) {
	for i, index := range query.Indices {
		having := map[*api.PointStruct]float32{}
		for _, p := range c.points {
			v := p.Vectors.GetVectors().GetVectors()[name].GetSparse()
			if at := slices.Index(v.GetIndices(), index); at >= 0 {
				having[p] = v.Values[at]
			}
		}
		weight := query.Values[i]
		if c.GetSparseVectorsConfig().GetMap()[name].GetModifier() == api.Modifier_Idf {
			weight *= float32(math.Log1p((float64(len(c.points)-len(having)) + 0.5) / (float64(len(having)) + 0.5)))
		}
		for p, value := range having {
			scores[p] += weight * value
		}
	}
}
