package policies

import (
	"strings"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// Explain says where each of a table's values came from, as of its last scan.
func (r *Rules) Explain(table *seracv1.Table) *seracv1.ExplainPolicyResponse {
	explanation := &seracv1.ExplainPolicyResponse{Table: table.Name}
	if problem := table.Problem; problem != nil {
		explanation.Warnings = append(explanation.Warnings, &seracv1.Problem{
			Message: "what the catalog and the table say may be out of date, since the scan failed: " + problem.Message, Remedy: problem.Remedy,
		})
	}
	values, warnings := r.index.Explain(table.Name, table.CatalogSettings, table.PropertySettings)
	for _, value := range values {
		view := &seracv1.PolicyValue{Key: value.Key}
		for _, origin := range value.Origins {
			view.Origins = append(view.Origins, &seracv1.PolicyOrigin{
				Value: strings.TrimSpace(origin.Value), Source: sourceOf(origin.Source), Match: origin.Match, Place: origin.Place, Note: origin.Note,
			})
		}
		explanation.Values = append(explanation.Values, view)
	}
	for _, warning := range warnings {
		explanation.Warnings = append(explanation.Warnings, &seracv1.Problem{Message: warning.Message, Remedy: warning.Remedy})
	}
	return explanation
}

func sourceOf(source policy.Source) seracv1.PolicySource {
	return seracv1.PolicySource_POLICY_SOURCE_API + seracv1.PolicySource(source-policy.SourceAPI)
}
