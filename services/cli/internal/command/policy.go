package command

import (
	"context"

	"github.com/spf13/cobra"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/config"
)

func (a *app) policyCommand() *cobra.Command {
	return group("policy", "List, apply and explain the policies that say how tables are maintained",
		&cobra.Command{Use: "list [MATCH]", Short: "List policies, with the tables that each fits", Args: asUsed, RunE: a.calling(listPolicies)},
		a.applyCommand(),
		&cobra.Command{Use: "delete MATCH", Short: "Delete the applied policy that has this very match", Args: asUsed, RunE: a.calling(deletePolicy)},
		a.explainCommand())
}

func listPolicies(ctx context.Context, s *session, args []string) error {
	if err := s.catchUp(ctx, &seracv1.RefreshTablesRequest{DiscoverOnly: true}); err != nil {
		return err
	}
	match := matchOf(args)
	listing, err := s.api.ListPolicies(ctx, match)
	switch {
	case err != nil:
		return err
	case len(listing.GetPolicies()) > 0:
		return s.print(listing, s.stdout.Policies(listing.GetPolicies()))
	case match == "":
		return s.print(listing, s.stdout.Note("There are no policies. Write some in the configuration, or see serac policy apply --help."))
	}
	if err := s.checkMatch(ctx, match); err != nil {
		return err
	}
	return s.print(listing, s.stdout.Note("No policy fits %s.", match))
}

func (a *app) applyCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "apply FILE",
		Short: "Apply the policies in a file, all or none",
		Long: `Apply the policies in a file, all or none.

Each replaces the applied policy that has the same match, and outranks the configuration. The file is YAML:

  policies:
    - match: lake
      mode: auto
    - match: lake.compliance
      expire: {minimum: 90d}`,
		Args: asUsed,
		RunE: func(cmd *cobra.Command, args []string) error {
			rules, err := config.ReadPolicies(args[0])
			if err != nil {
				return err
			}
			request := &seracv1.ApplyPoliciesRequest{DryRun: dryRun}
			for _, rule := range rules {
				request.Policies = append(request.Policies, &seracv1.Policy{Match: rule.Match, Settings: rule.Settings, Place: rule.Place})
			}
			return a.withSession(cmd.Context(), func(s *session) error { return s.applyPolicies(cmd.Context(), request) })
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "check the policies and count their tables, and apply nothing")
	return cmd
}

func (s *session) applyPolicies(ctx context.Context, request *seracv1.ApplyPoliciesRequest) error {
	if err := s.catchUp(ctx, &seracv1.RefreshTablesRequest{DiscoverOnly: true}); err != nil {
		return err
	}
	response, err := s.api.Policies.ApplyPolicies(ctx, request)
	if err != nil {
		return err
	}
	return s.print(response, s.stdout.Applied(response.GetPolicies(), request.GetDryRun()))
}

func deletePolicy(ctx context.Context, s *session, args []string) error {
	response, err := s.api.Policies.DeletePolicy(ctx, &seracv1.DeletePolicyRequest{Match: matchOf(args)})
	if err != nil {
		return err
	}
	return s.print(response, s.stdout.Note("Deleted the policy for %s.", matchOf(args)))
}

func (a *app) explainCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "explain TABLE",
		Short: "Show a table's values, where each came from, and what it outranked",
		Args:  asUsed,
		RunE: a.calling(func(ctx context.Context, s *session, args []string) error {
			// A scan reads what Polaris and the table's own properties set.
			table, _, err := s.findOne(ctx, &seracv1.RefreshTablesRequest{Match: matchOf(args)})
			if err != nil {
				return err
			}
			response, err := s.api.Policies.ExplainPolicy(ctx, &seracv1.ExplainPolicyRequest{Table: table.GetName()})
			if err != nil {
				return err
			}
			return s.print(response, s.stdout.Explanation(response, all))
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "also list the defaults")
	return cmd
}
