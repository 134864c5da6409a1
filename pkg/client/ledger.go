package client

import (
	"context"
	"iter"

	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

// LedgerPages yields the selected files a page at a time, since a ledger can hold millions. An error ends it.
func (c *Client) LedgerPages(ctx context.Context, request *seracv1.ListLedgerRequest) iter.Seq2[[]*seracv1.LedgerEntry, error] {
	return pages(request.GetPageToken(), func(token string) ([]*seracv1.LedgerEntry, string, error) {
		next := proto.CloneOf(request)
		next.PageToken = token
		page, err := c.Ledger.ListLedger(ctx, next)
		return page.GetEntries(), page.GetNextPageToken(), err
	})
}

// ListDroppedTables returns every page of the matching dropped tables as one.
func (c *Client) ListDroppedTables(ctx context.Context, match string) (*seracv1.ListDroppedTablesResponse, error) {
	tables, err := joinPages(func(token string) ([]*seracv1.DroppedTable, string, error) {
		page, err := c.Ledger.ListDroppedTables(ctx, &seracv1.ListDroppedTablesRequest{Match: match, PageToken: token})
		return page.GetTables(), page.GetNextPageToken(), err
	})
	if err != nil {
		return nil, err
	}
	return &seracv1.ListDroppedTablesResponse{Tables: tables}, nil
}
