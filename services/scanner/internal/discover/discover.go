// Package discover serves the listing of catalogs and their tables.
package discover

import (
	"cmp"
	"context"
	"strings"

	"google.golang.org/grpc"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const tablesPerMessage = 500

// Server implements the scanner's gRPC service.
type Server struct {
	workerv1.UnimplementedScannerServiceServer
	lake *lake.Lake
}

// New serves the given catalogs.
func New(catalogs *lake.Lake) *Server { return &Server{lake: catalogs} }

// ListCatalogs implements the RPC.
func (s *Server) ListCatalogs(context.Context, *workerv1.ListCatalogsRequest) (*workerv1.ListCatalogsResponse, error) {
	return &workerv1.ListCatalogsResponse{Catalogs: s.lake.Names()}, nil
}

// Discover implements the RPC. A namespace that cannot be listed fails the call only after all others were sent.
func (s *Server) Discover(request *workerv1.DiscoverRequest, stream grpc.ServerStreamingServer[workerv1.DiscoverResponse]) error {
	ctx, catalogName, match := stream.Context(), request.GetCatalog(), policy.ParseMatch(request.GetMatch())
	source, err := s.lake.Catalog(ctx, catalogName)
	if err != nil {
		return err
	}
	want := func(namespace []string) bool {
		return match.MaySelectUnder(catalogName + "." + strings.Join(namespace, "."))
	}
	var firstErr error
	batch := &workerv1.DiscoverResponse{}
	for name, err := range source.Tables(ctx, want) {
		if firstErr = cmp.Or(firstErr, err); err == nil && match.Selects(policy.TableName(catalogName, name.Namespace, name.Table)) {
			batch.Tables = append(batch.Tables, &seracv1.TableIdentity{Catalog: catalogName, Namespace: name.Namespace, Name: name.Table})
		}
		if len(batch.GetTables()) == tablesPerMessage {
			if err := stream.Send(batch); err != nil {
				return err
			}
			batch = &workerv1.DiscoverResponse{}
		}
	}
	return cmp.Or(stream.Send(batch), firstErr)
}
