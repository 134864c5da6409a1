package guard

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// The calls in this file are an operator's, until they bear on deletion.

func plainKey(key string) string { return strings.ToLower(strings.TrimSpace(key)) }

// deletionKey returns a key that affects deletion, if there is one.
func deletionKey(settings map[string]string) string {
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if policy.AffectsDeletion(plainKey(key)) {
			return clip(key)
		}
	}
	return ""
}

func onLayout(c *call, message proto.Message) ([]target, error) {
	request := message.(*seracv1.ApplyLayoutRequest)
	return onStart(c, &seracv1.StartRunRequest{Table: request.Table, Overrides: request.Overrides, DryRun: request.DryRun})
}

func onStart(_ *call, message proto.Message) ([]target, error) {
	request := message.(*seracv1.StartRunRequest)
	table := tableTarget(request.Table)
	switch key := deletionKey(request.Overrides); {
	case request.DryRun:
	case request.AllowDelete:
		table.adminOnly = "the run asks to delete files"
	case key != "":
		table.adminOnly = key + " affects deletion"
	}
	return []target{table}, nil
}

func onApproval(c *call, request proto.Message) ([]target, error) {
	found, run, err := c.runTarget(request.(*seracv1.ApproveRunRequest).Id)
	// The runner asks again under the run's lock, in case the plan is still being made.
	if run.GetApproval().GetDeletes() {
		found.adminOnlyNow = func() (string, error) { return "the plan expires snapshots or frees files", nil }
	}
	return []target{found}, err
}

func onReclaim(c *call, request proto.Message) ([]target, error) {
	targets, err := onDropped(c, request)
	if !isDryRun(request) {
		for i := range targets {
			targets[i].adminOnly = "it deletes the table's files"
		}
	}
	return targets, err
}

func onSwitch(_ *call, message proto.Message) ([]target, error) {
	request := message.(*seracv1.SetSwitchRequest)
	catalog := tableTarget(request.Catalog)
	catalog.detail = words.Enum(request.Name) + " off"
	if request.On {
		catalog.detail = words.Enum(request.Name) + " on"
	}
	if request.Name == seracv1.SwitchName_SWITCH_NAME_DELETE {
		catalog.adminOnly = "that is the delete switch"
	}
	return []target{catalog}, nil
}

func onPolicies(c *call, message proto.Message) (targets []target, _ error) {
	request := message.(*seracv1.ApplyPoliciesRequest)
	if len(request.Policies) > maxPolicies {
		return nil, fault.New(fault.Usage, "there are %d policies, and the most in one call is %d", len(request.Policies), maxPolicies)
	}
	stored := sync.OnceValues(c.state.Policies)
	for _, applied := range request.Policies {
		found := policyTarget(applied.Match, applied.Settings, stored)
		if found.detail = describeSettings(applied.Settings); request.DryRun {
			found.adminOnly, found.adminOnlyNow = "", nil
		}
		targets = append(targets, found)
	}
	return targets, nil
}

func onPolicy(c *call, request proto.Message) ([]target, error) {
	return []target{policyTarget(request.(*seracv1.DeletePolicyRequest).Match, nil, c.state.Policies)}, nil
}

func policyTarget(match string, settings map[string]string, stored func() ([]*seracv1.Policy, error)) target {
	found := matchTarget(match)
	if key := deletionKey(settings); key != "" {
		found.adminOnly = key + " affects deletion"
	}
	found.adminOnlyNow = func() (string, error) {
		policies, err := stored()
		for _, replaced := range policies {
			if replaced.Match == found.subject && deletionKey(replaced.Settings) != "" {
				return "the policy now has " + deletionKey(replaced.Settings) + ", which affects deletion", nil
			}
		}
		return "", err
	}
	return found
}

func onResume(c *call, request proto.Message) ([]target, error) {
	found := matchTarget(request.(*seracv1.ResumeTablesRequest).Match)
	found.adminOnlyNow = func() (string, error) {
		tables, err := c.state.TablesSetAside(policy.ParseMatch(found.subject))
		for _, table := range tables {
			if lots, err := c.state.LiveLots(store.SubjectOf(table)); err != nil || len(lots) > 0 {
				return policy.NameOf(table) + " was set aside with files on the ledger", err
			}
		}
		return "", err
	}
	return []target{found}, nil
}
