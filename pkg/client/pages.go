package client

import (
	"context"
	"iter"

	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

// AuditPages yields the selected entries of the audit trail a page at a time, the oldest first. An error ends it.
func (c *Client) AuditPages(ctx context.Context, request *seracv1.ListAuditRequest) iter.Seq2[[]*seracv1.AuditEntry, error] {
	return pages(request.GetPageToken(), func(token string) ([]*seracv1.AuditEntry, string, error) {
		next := proto.CloneOf(request)
		next.PageToken = token
		page, err := c.Admin.ListAudit(ctx, next)
		return page.GetEntries(), page.GetNextPageToken(), err
	})
}

// ListPolicies returns every page of the policies that bear on the matching tables as one.
func (c *Client) ListPolicies(ctx context.Context, match string) (*seracv1.ListPoliciesResponse, error) {
	policies, err := joinPages(func(token string) ([]*seracv1.Policy, string, error) {
		page, err := c.Policies.ListPolicies(ctx, &seracv1.ListPoliciesRequest{Match: match, PageToken: token})
		return page.GetPolicies(), page.GetNextPageToken(), err
	})
	if err != nil {
		return nil, err
	}
	return &seracv1.ListPoliciesResponse{Policies: policies}, nil
}

// ListHealthHistory returns every page of a table's past health as one, the newest first.
func (c *Client) ListHealthHistory(ctx context.Context, table string) (*seracv1.ListHealthHistoryResponse, error) {
	points, err := joinPages(func(token string) ([]*seracv1.HealthPoint, string, error) {
		page, err := c.Lake.ListHealthHistory(ctx, &seracv1.ListHealthHistoryRequest{Table: table, PageToken: token})
		return page.GetPoints(), page.GetNextPageToken(), err
	})
	if err != nil {
		return nil, err
	}
	return &seracv1.ListHealthHistoryResponse{Points: points}, nil
}

type fetchPage[T any] = func(token string) (items []T, nextToken string, err error)

func pages[T any](firstToken string, fetch fetchPage[T]) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		for token := firstToken; ; {
			items, next, err := fetch(token)
			if token = next; !yield(items, err) || token == "" {
				return
			}
		}
	}
}

func joinPages[T any](fetch fetchPage[T]) (all []T, err error) {
	for items, err := range pages("", fetch) {
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
	}
	return all, nil
}
