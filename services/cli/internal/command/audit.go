package command

import (
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/cli/internal/render"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const auditPage = 1000

func (a *app) auditCommand() *cobra.Command {
	var since, until, export string
	request := &seracv1.ListAuditRequest{PageSize: auditPage}
	cmd := &cobra.Command{
		Use:   "audit [MATCH]",
		Short: "List who did what to which table, the oldest first",
		Example: `  serac audit lake.sales --since 7d
  serac audit --since 2026-01-01 --until 2026-04-01 --export csv > first-quarter.csv`,
		Args: asUsed,
		RunE: func(cmd *cobra.Command, args []string) error {
			listing, err := a.auditListing(cmd, export)
			if err != nil {
				return err
			}
			request.Match = matchOf(args)
			if request.StartTime, err = parseMoment("--since", since); err != nil {
				return err
			}
			if request.EndTime, err = parseMoment("--until", until); err != nil {
				return err
			}
			if since != "" && until != "" && !request.GetStartTime().AsTime().Before(request.GetEndTime().AsTime()) {
				return misuse(cmd, "--since must be earlier than --until")
			}
			return a.withSession(cmd.Context(), func(s *session) error {
				_, err := writePages(s.stdout, s.api.AuditPages(cmd.Context(), request), listing)
				if err == nil {
					s.stdout.write(listing.End())
				}
				return err
			})
		},
	}
	cmd.Flags().StringVar(&request.Actor, "actor", "", "list only what this `NAME` did, such as token:airflow or serac")
	cmd.Flags().StringVar(&since, "since", "", "start at this `TIME`: a date, a date and time, or an age such as 12h")
	cmd.Flags().StringVar(&until, "until", "", "stop before this `TIME`")
	cmd.Flags().StringVar(&request.RunId, "run", "", "list only what concerns the run with this `ID`")
	cmd.Flags().StringVar(&request.AfterId, "after", "", "start after the entry with this `ID`, where an earlier export ended")
	cmd.Flags().StringVar(&export, "export", "", "print the entries as `jsonl|csv`")
	return cmd
}

func (a *app) auditListing(cmd *cobra.Command, export string) (pagedListing[*seracv1.AuditEntry], error) {
	switch {
	case export != "" && a.wantsJSON():
		return nil, misuse(cmd, "--export cannot be used with --output json")
	case export == "jsonl":
		return render.AuditJSONLines{}, nil
	case export == "csv":
		return &render.AuditCSV{}, nil
	case export != "":
		return nil, misuse(cmd, "--export is %q, and must be jsonl or csv", export)
	case a.wantsJSON():
		return &render.EntriesJSON[*seracv1.AuditEntry]{}, nil
	}
	return a.stdout.Audit(), nil
}

// parseMoment reads a time, which is local unless it says otherwise, or an age. No text is no moment.
func parseMoment(flag, text string) (*timestamppb.Timestamp, error) {
	if text == "" {
		return nil, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if moment, err := time.ParseInLocation(layout, strings.Replace(strings.TrimSpace(text), " ", "T", 1), time.Local); err == nil {
			return timestamppb.New(moment), nil
		}
	}
	if age, err := policy.ParseDuration(text); err == nil {
		return timestamppb.New(time.Now().Add(-age)), nil
	}
	return nil, fault.New(fault.Usage, "%s: %q is neither a time nor an age", flag, text).
		WithRemedy("Write it like 2026-03-01, '2026-03-01 14:30', 2026-03-01T14:30:00Z, 12h or 7d.")
}
