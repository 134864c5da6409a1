package api

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/grpc"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/paging"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/policies"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/registry"
)

// RegisterPolicies adds PolicyService and LakeService to a server.
func RegisterPolicies(server grpc.ServiceRegistrar, tables *registry.Registry, desk *policies.Desk, prices config.Prices) {
	seracv1.RegisterPolicyServiceServer(server, policyService{tables: tables, desk: desk})
	seracv1.RegisterLakeServiceServer(server, lakeService{tables: tables, desk: desk, prices: prices})
}

type policyService struct {
	seracv1.UnimplementedPolicyServiceServer
	tables *registry.Registry
	desk   *policies.Desk
}

func (s policyService) ListPolicies(ctx context.Context, request *seracv1.ListPoliciesRequest) (*seracv1.ListPoliciesResponse, error) {
	size, err := paging.Size(request)
	if err != nil {
		return nil, err
	}
	after, err := decodeToken(request.PageToken)
	if err != nil {
		return nil, err
	}
	if err := policy.CheckMatch(request.Match); err != nil {
		return nil, err
	}
	listed, err := s.desk.List(ctx, policy.ParseMatch(request.Match), after == "")
	if err != nil {
		return nil, err
	}
	ofAPI := len(listed)
	if i := slices.IndexFunc(listed, func(view *seracv1.Policy) bool { return view.Source != seracv1.PolicySource_POLICY_SOURCE_API }); i >= 0 {
		ofAPI = i
	}
	start, err := policiesAfter(listed[:ofAPI], after)
	if err != nil {
		return nil, err
	}
	start = min(start, len(listed))
	end := min(start+size, len(listed))
	response := &seracv1.ListPoliciesResponse{Policies: listed[start:end]}
	switch {
	case end == len(listed):
	case end <= ofAPI:
		response.NextPageToken = encodeToken("api " + listed[end-1].Match)
	default:
		response.NextPageToken = encodeToken("file " + strconv.Itoa(end-ofAPI))
	}
	return response, nil
}

// policiesAfter returns where a page starts. The API's policies may change between pages, so a token has the last
// one's match. The file's do not, and may share a match, so a token counts them.
func policiesAfter(ofAPI []*seracv1.Policy, after string) (int, error) {
	source, last, _ := strings.Cut(after, " ")
	if count, err := strconv.ParseUint(last, 10, 31); source == "file" && err == nil {
		return len(ofAPI) + int(count), nil
	}
	if after != "" && source != "api" {
		return 0, badToken()
	}
	start, isPresent := slices.BinarySearchFunc(ofAPI, last, func(view *seracv1.Policy, match string) int { return strings.Compare(view.Match, match) })
	if isPresent {
		start++
	}
	return start, nil
}

func (s policyService) ApplyPolicies(ctx context.Context, request *seracv1.ApplyPoliciesRequest) (*seracv1.ApplyPoliciesResponse, error) {
	return s.desk.Apply(ctx, request)
}

func (s policyService) DeletePolicy(ctx context.Context, request *seracv1.DeletePolicyRequest) (*seracv1.DeletePolicyResponse, error) {
	return &seracv1.DeletePolicyResponse{}, s.desk.Remove(ctx, request.Match)
}

func (s policyService) ExplainPolicy(ctx context.Context, request *seracv1.ExplainPolicyRequest) (*seracv1.ExplainPolicyResponse, error) {
	table, err := s.tables.FindScanned(ctx, request.Table)
	if err != nil {
		return nil, err
	}
	rules, err := s.desk.Book.Read(s.desk.Store.Read(ctx))
	if err != nil {
		return nil, err
	}
	return rules.Explain(table.View), nil
}
