package command

import (
	"context"

	"github.com/spf13/cobra"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

func (a *app) switchCommand() *cobra.Command {
	cmd := group("switch", "Show or set whether Serac may change tables and delete files",
		a.setSwitchCommand("execute", "Allow or stop every change to tables", seracv1.SwitchName_SWITCH_NAME_EXECUTE),
		a.setSwitchCommand("delete", "Allow or stop the deletion of files", seracv1.SwitchName_SWITCH_NAME_DELETE))
	cmd.Long = `Show or set whether Serac may change tables and delete files.

A switch takes effect before the next commit or batch of deletions. A catalog's value outranks the default,
but turning a switch off without a CATALOG turns it off for every catalog.`
	cmd.Example = "  serac switch\n  serac switch delete on lake"
	unknown, show := cmd.RunE, a.calling(showSwitches)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return unknown(cmd, args)
		}
		return show(cmd, args)
	}
	return cmd
}

func showSwitches(ctx context.Context, s *session, _ []string) error {
	response, err := s.api.Admin.ListSwitches(ctx, &seracv1.ListSwitchesRequest{})
	if err != nil {
		return err
	}
	return s.print(response, s.stdout.Switches(response.GetSwitches()))
}

func (a *app) setSwitchCommand(name, summary string, which seracv1.SwitchName) *cobra.Command {
	return &cobra.Command{
		Use: name + " on|off [CATALOG]", Short: summary,
		Args: cobra.MatchAll(asUsed, func(cmd *cobra.Command, args []string) error {
			switch {
			case args[0] != "on" && args[0] != "off":
				return misuse(cmd, "a switch is on or off, not %q", args[0])
			case len(args) > 1 && matchOf(args[1:]) == "":
				// An unset shell variable must not turn into every catalog.
				return misuse(cmd, "CATALOG is empty")
			}
			return nil
		}),
		RunE: a.calling(func(ctx context.Context, s *session, args []string) error {
			response, err := s.api.Admin.SetSwitch(ctx, &seracv1.SetSwitchRequest{Name: which, On: args[0] == "on", Catalog: matchOf(args[1:])})
			if err != nil {
				return err
			}
			return s.print(response, s.stdout.Switches(response.GetSwitches()))
		}),
	}
}
