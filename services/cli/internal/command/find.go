package command

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// suggestionPatience bounds the listing of every catalog that a mistyped name sets off.
const suggestionPatience = 3 * time.Second

// find brings the matching tables up to date and lists them. A match that selects nothing is an error,
// unless a catalog's problem explains that.
func (s *session) find(ctx context.Context, request *seracv1.RefreshTablesRequest) (listing *seracv1.ListTablesResponse, err error) {
	err = s.spin("Looking at tables", func() error {
		listing, err = s.refresh(ctx, request)
		isEmpty := err == nil && len(listing.GetTables())+len(listing.GetCatalogProblems()) == 0
		if status.Code(err) == codes.NotFound || isEmpty && request.GetMatch() != "" {
			return s.noSuchTable(ctx, request.GetMatch(), fault.RemedyOf(fault.FromStatus(err)))
		}
		return err
	})
	return listing, err
}

// findOne is find for a match that must be a table's whole name.
func (s *session) findOne(ctx context.Context, request *seracv1.RefreshTablesRequest) (*seracv1.Table, []*seracv1.CatalogProblem, error) {
	listing, err := s.find(ctx, request)
	if err != nil {
		return nil, nil, err
	}
	name, tables, problems := request.GetMatch(), listing.GetTables(), listing.GetCatalogProblems()
	if index := slices.IndexFunc(tables, func(table *seracv1.Table) bool { return table.GetName() == name }); index >= 0 {
		return tables[index], problems, nil
	}
	if len(problems) > 0 {
		return nil, nil, errors.Join(catalogsFailed(problems)...)
	}
	return nil, nil, fault.New(fault.Usage, "%q is not a table's name, though it matches %s", name, words.Count(len(tables), "table")).
		WithRemedy("Name one, such as %s.", words.Argument(tables[0].GetName()))
}

// discover makes sure that a name is a table's, and that the API knows of it.
func (s *session) discover(ctx context.Context, name string) error {
	_, _, err := s.findOne(ctx, &seracv1.RefreshTablesRequest{Match: name, DiscoverOnly: true})
	return err
}

// checkMatch tells a mistyped match from one whose tables have nothing to show.
func (s *session) checkMatch(ctx context.Context, match string) error {
	_, err := s.find(ctx, &seracv1.RefreshTablesRequest{Match: match, DiscoverOnly: true})
	return err
}

// catchUp looks at the lake if this command is its own host. A server has been watching all along.
func (s *session) catchUp(ctx context.Context, request *seracv1.RefreshTablesRequest) error {
	if !s.hosted {
		return nil
	}
	return s.spin("Looking at tables", func() error {
		if _, err := s.api.Tables.RefreshTables(ctx, request); status.Code(err) != codes.NotFound {
			return err
		}
		return nil // What a match that fits nothing means is for the command to say.
	})
}

func (s *session) refresh(ctx context.Context, request *seracv1.RefreshTablesRequest) (*seracv1.ListTablesResponse, error) {
	refreshed, err := s.refreshIfAllowed(ctx, request)
	if err != nil {
		return nil, err
	}
	listing, err := s.api.ListTables(ctx, request.GetMatch())
	if err != nil {
		return nil, err
	}
	// The tables of a catalog that did not answer at all are known only from earlier days, and are left out.
	answered := slices.DeleteFunc(slices.Clone(listing.GetTables()), func(table *seracv1.Table) bool {
		return slices.ContainsFunc(listing.GetCatalogProblems(), func(problem *seracv1.CatalogProblem) bool {
			return problem.GetCatalog() == table.GetIdentity().GetCatalog()
		})
	})
	if refreshed != nil && len(answered) >= int(refreshed.GetTables()) {
		listing.Tables = answered
	}
	return listing, nil
}

// refreshIfAllowed returns nil to someone who may only look, and who then sees the server's last scan.
// It asks first, so that looking leaves no denial on the audit trail.
func (s *session) refreshIfAllowed(ctx context.Context, request *seracv1.RefreshTablesRequest) (*seracv1.RefreshTablesResponse, error) {
	caller, err := s.api.Admin.GetCaller(ctx, &seracv1.GetCallerRequest{})
	if err != nil {
		return nil, err
	}
	var principal auth.Principal
	for _, grant := range caller.GetGrants() {
		principal.Grants = append(principal.Grants, auth.Grant{Role: auth.Role(grant.GetRole()), Scope: grant.GetScope()})
	}
	if !principal.May(auth.Operator, auth.ScopeOf(request.GetMatch())) {
		return nil, nil
	}
	return s.api.Tables.RefreshTables(ctx, request)
}

func (s *session) noSuchTable(ctx context.Context, match, remedy string) error {
	ctx, cancel := context.WithTimeout(ctx, suggestionPatience)
	defer cancel()
	missing := fault.New(fault.NotFound, "no table matches %q", match)
	all, _ := s.refresh(ctx, &seracv1.RefreshTablesRequest{DiscoverOnly: true}) // Failing only costs the suggestion.
	if len(all.GetTables()) == 0 {
		return missing.WithRemedy("%s", cmp.Or(remedy, "A table's name is catalog.namespace.table; serac tables lists them."))
	}
	return missing.WithRemedy("Did you mean %s?", words.Argument(likeliest(match, all.GetTables())))
}

// likeliest prefers a name that the match ends, since leaving out the catalog is the usual slip.
func likeliest(match string, tables []*seracv1.Table) string {
	var names []string
	for _, table := range tables {
		for parts := strings.Split(table.GetName(), "."); len(parts) > 0; parts = parts[:len(parts)-1] {
			name := strings.Join(parts, ".")
			if strings.HasSuffix(strings.ToLower("."+name), strings.ToLower("."+match)) {
				return name
			}
			names = append(names, name)
		}
	}
	return words.Nearest(match, names)
}
