package api

import (
	"cmp"
	"context"
	"strings"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/paging"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

func (adminService) GetCaller(ctx context.Context, _ *seracv1.GetCallerRequest) (*seracv1.GetCallerResponse, error) {
	caller := auth.From(ctx)
	response := &seracv1.GetCallerResponse{Name: caller.Name}
	for _, grant := range caller.Grants {
		response.Grants = append(response.Grants, &seracv1.Grant{Role: string(grant.Role), Scope: grant.Scope})
	}
	return response, nil
}

func (s adminService) ListAudit(ctx context.Context, request *seracv1.ListAuditRequest) (*seracv1.ListAuditResponse, error) {
	size, err := paging.Size(request)
	if err != nil {
		return nil, err
	}
	after, err := s.auditPlace(ctx, request)
	if err != nil {
		return nil, err
	}
	concerns := concerning(request.Match)
	filter := store.AuditFilter{Actor: request.Actor, RunID: request.RunId, Start: request.StartTime, End: request.EndTime, NewestFirst: request.NewestFirst}
	response := &seracv1.ListAuditResponse{}
	for entry, err := range s.tables.Store.Read(ctx).Audit(filter, after) {
		if err != nil {
			return nil, err
		}
		if !concerns(entry.Subject) {
			continue
		}
		if len(response.Entries) == size {
			response.NextPageToken = response.Entries[size-1].Id
			break
		}
		response.Entries = append(response.Entries, entry)
	}
	return response, nil
}

// auditPlace brings the trail's order up to date, and returns where a page begins.
func (s adminService) auditPlace(ctx context.Context, request *seracv1.ListAuditRequest) (int64, error) {
	if request.NewestFirst && request.AfterId != "" {
		return 0, fault.New(fault.Usage, "after_id is for a listing that has the oldest first").WithRemedy("Leave newest_first out.")
	}
	id := cmp.Or(request.PageToken, request.AfterId)
	if err := s.tables.Store.Order(ctx, store.AuditJournal); err != nil || id == "" {
		return 0, err
	}
	place, err := s.tables.Store.Read(ctx).PlaceOf(store.AuditJournal, id)
	switch {
	case place > 0 || err != nil:
		return place, err
	case request.PageToken != "":
		return 0, badToken()
	default:
		return 0, fault.New(fault.NotFound, "the audit trail has no entry %.64q", id)
	}
}

// concerning returns a test of whether a subject lies within a match, or covers it.
func concerning(text string) func(subject string) bool {
	text = strings.TrimSpace(text)
	match := policy.ParseMatch(text)
	return func(subject string) bool {
		return subject == text || match.Selects(subject) || policy.ParseMatch(subject).Selects(text)
	}
}
