// Package client is the Go client of Serac's API. It adds paging, batching and reconnection to the generated stubs,
// and exposes those for every other call. Errors are gRPC statuses.
package client

import (
	"context"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

// Client calls one Serac. It is safe for concurrent use.
type Client struct {
	Tables    seracv1.TableServiceClient
	Runs      seracv1.RunServiceClient
	Policies  seracv1.PolicyServiceClient
	Lake      seracv1.LakeServiceClient
	Ledger    seracv1.LedgerServiceClient
	Admin     seracv1.AdminServiceClient
	Telemetry seracv1.TelemetryServiceClient
	Layouts   seracv1.LayoutServiceClient
	Events    seracv1.EventServiceClient

	dialled *grpc.ClientConn
}

// maxResponseBytes leaves room for a full page of tables, each with its findings and partitions.
const maxResponseBytes = 64 << 20

// Dial returns a client of the Serac at a gRPC address, such as "127.0.0.1:8471". It connects on first use,
// in plain text unless the options hold WithTLS.
func Dial(address string, options ...grpc.DialOption) (*Client, error) {
	defaults := []grpc.DialOption{
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxResponseBytes)),
	}
	conn, err := grpc.NewClient(address, slices.Concat(defaults, options)...)
	if err != nil {
		return nil, err
	}
	client := New(conn)
	client.dialled = conn
	return client, nil
}

// New returns a client on a connection that remains the caller's to close.
func New(conn grpc.ClientConnInterface) *Client {
	return &Client{
		Tables:    seracv1.NewTableServiceClient(conn),
		Runs:      seracv1.NewRunServiceClient(conn),
		Policies:  seracv1.NewPolicyServiceClient(conn),
		Lake:      seracv1.NewLakeServiceClient(conn),
		Ledger:    seracv1.NewLedgerServiceClient(conn),
		Admin:     seracv1.NewAdminServiceClient(conn),
		Telemetry: seracv1.NewTelemetryServiceClient(conn),
		Layouts:   seracv1.NewLayoutServiceClient(conn),
		Events:    seracv1.NewEventServiceClient(conn),
	}
}

// Close ends the connection that Dial made.
func (c *Client) Close() error {
	if c.dialled == nil {
		return nil
	}
	return c.dialled.Close()
}

// ListTables returns every page of the matching tables as one. A match is a catalog, a namespace,
// a table's name or a glob; the empty match selects every table.
func (c *Client) ListTables(ctx context.Context, match string) (*seracv1.ListTablesResponse, error) {
	all, err := c.Tables.ListTables(ctx, &seracv1.ListTablesRequest{Match: match})
	if err != nil {
		return nil, err
	}
	for all.GetNextPageToken() != "" {
		page, err := c.Tables.ListTables(ctx, &seracv1.ListTablesRequest{Match: match, PageToken: all.GetNextPageToken()})
		if err != nil {
			return nil, err
		}
		all.Tables, all.NextPageToken = append(all.Tables, page.GetTables()...), page.GetNextPageToken()
	}
	return all, nil
}
