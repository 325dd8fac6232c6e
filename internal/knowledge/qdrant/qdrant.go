// Package qdrant is a knowledge.Index that stores passages (short pieces of documents) in a Qdrant server. Pass the
// result of Open to a knowledge.Library.
//
// All tenants share a Qdrant collection, and each request filters by tenant. A collection such as legal_docs holds the
// passages with their keywords as sparse vectors. The embeddings are in a collection named after their size, such as
// legal_docs_384, since a Qdrant collection's vector size is fixed when it is made. A name that a user chose is a
// filter within research_docs, and never a Qdrant collection.
package qdrant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"time"

	api "github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"sandchain/internal/knowledge"
)

const (
	callTimeout = 30 * time.Second
	restPort    = "6333"
	grpcPort    = "6334"
)

// MinVersion is the first Qdrant to read the fields in which the client sends vectors.
const MinVersion = "1.12.2"

// Index is a knowledge.Index. It connects when it is first used.
type Index struct {
	client  *api.Client
	address string
}

// Open returns an index for the server whose gRPC URL is address. The default REST port, which most guides give, is
// replaced by the default gRPC port.
func Open(address, key string) (*Index, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" {
		return nil, errors.New("QDRANT_URL must be a URL such as http://qdrant:6334")
	}
	host, port := u.Hostname(), cmp.Or(u.Port(), grpcPort)
	if port == restPort {
		port = grpcPort
	}
	if u.Host[0] == '[' {
		host = "[" + host + "]"
	}
	number, _ := strconv.Atoi(port) // Parse has checked it.
	client, err := api.NewClient(&api.Config{
		Host: host, Port: number, APIKey: key, UseTLS: u.Scheme == "https", PoolSize: 1, SkipCompatibilityCheck: true,
		GrpcOptions: []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{
			// With gRPC's default backoff, reconnecting to a restarted server can take two minutes.
			Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 2, Jitter: 0.2, MaxDelay: 2 * time.Second},
			MinConnectTimeout: 5 * time.Second,
		})},
	})
	return &Index{client, host + ":" + port}, err
}

// Name is stored with each document, to say which index holds its passages. It does not include the address, so that
// documents are still found after the Qdrant server moves.
func (*Index) Name() string { return "qdrant" }

// Close ends the connection.
func (x *Index) Close() error { return x.client.Close() }

// call runs fn with a timeout, and turns its error into a message for a user.
func (x *Index) call(ctx context.Context, fn func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := fn(ctx)
	if err == nil {
		return nil
	}
	remedy := "its log may say more"
	switch status.Code(err) {
	case codes.Unavailable, codes.DeadlineExceeded, codes.Unimplemented:
		remedy = "check that it is running, and that QDRANT_URL names its gRPC port"
	case codes.Unauthenticated, codes.PermissionDenied:
		remedy = "check QDRANT_API_KEY"
	case codes.InvalidArgument:
		remedy = "check that it is version " + MinVersion + " or later"
	case codes.NotFound:
		remedy = "it has lost the documents' passages, so ingest them again"
	}
	return knowledge.Unavailable{Err: fmt.Errorf("the Qdrant server at %s failed (%w): %s", x.address, err, remedy)}
}
