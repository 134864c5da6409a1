package client

import (
	"context"
	"iter"

	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

// LedgerPages yields the selected files a page at a time, since a ledger can hold millions. An error ends it.
func (c *Client) LedgerPages(ctx context.Context, request *seracv1.ListLedgerRequest) iter.Seq2[[]*seracv1.LedgerEntry, error] {
	return func(yield func([]*seracv1.LedgerEntry, error) bool) {
		for next := proto.CloneOf(request); ; {
			page, err := c.Ledger.ListLedger(ctx, next)
			if next.PageToken = page.GetNextPageToken(); !yield(page.GetEntries(), err) || next.PageToken == "" {
				return
			}
		}
	}
}

// ListDroppedTables returns every page of the matching dropped tables as one.
func (c *Client) ListDroppedTables(ctx context.Context, match string) (*seracv1.ListDroppedTablesResponse, error) {
	all := &seracv1.ListDroppedTablesResponse{}
	for more := true; more; more = all.NextPageToken != "" {
		page, err := c.Ledger.ListDroppedTables(ctx, &seracv1.ListDroppedTablesRequest{Match: match, PageToken: all.NextPageToken})
		if err != nil {
			return nil, err
		}
		all.Tables, all.NextPageToken = append(all.Tables, page.GetTables()...), page.GetNextPageToken()
	}
	return all, nil
}
