package policies

import (
	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

const maxChanges = 100

// preview adds the tables whose values would change. A match alone does not say: a policy may be outranked.
func (d *Desk) preview(state store.Reader, proposed *Rules, applied []*seracv1.Policy, response *seracv1.ApplyPoliciesResponse) error {
	current, err := d.Book.Read(state)
	if err != nil {
		return err
	}
	index := new(Book).compile(applied).index
	for table, err := range state.Tables(policy.Match{}, "") {
		if err != nil {
			return err
		}
		if len(index.Matching(table.View.Name)) == 0 {
			continue
		}
		before, after := current.Settings(table.View), proposed.Settings(table.View)
		change := &seracv1.PolicyChange{Table: table.View.Name, Before: differing(before, after), After: differing(after, before)}
		if len(change.Before)+len(change.After) == 0 {
			continue
		}
		if response.ChangedTables++; len(response.Changes) < maxChanges {
			response.Changes = append(response.Changes, change)
		}
	}
	return nil
}

// differing returns the settings that others does not have alike.
func differing(settings, others policy.Settings) map[string]string {
	found := map[string]string{}
	for key, value := range settings {
		if other, isSet := others[key]; !isSet || other != value {
			found[key] = value
		}
	}
	return found
}
