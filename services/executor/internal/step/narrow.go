package step

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/payload"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/plan"
)

const nothingApproved = "what was approved is no longer there to do"

// approval is the inputs of an approved plan. A nil one allows everything.
type approval struct {
	data, deletes map[inventory.ID]bool
	manifests     map[string]bool
}

func (r *run) approval() (*approval, error) {
	if !r.GetApproved() {
		return nil, nil
	}
	groups, err := decodeGroups(r.approved)
	var data, deletes []*inventory.File
	manifests := map[string]bool{}
	for _, group := range groups {
		data, deletes = append(data, payload.ToFiles(group.Inputs.GetData())...), append(deletes, payload.ToFiles(group.Inputs.GetDeletes())...)
		for _, location := range group.Inputs.GetManifests() {
			manifests[location] = true
		}
	}
	return &approval{data: inventory.IDs(data), deletes: inventory.IDs(deletes), manifests: manifests}, err
}

// allowance is what an approved expiry was to remove, or nil.
func (r *run) allowance() (*plan.Allowance, error) {
	if !r.GetApproved() {
		return nil, nil
	}
	allowed := &plan.Allowance{}
	for _, group := range r.approved {
		expiry := &workerv1.Expiry{}
		if err := proto.Unmarshal(group.GetPayload(), expiry); err != nil {
			return nil, fmt.Errorf("decode the approved expiry: %w", err)
		}
		allowed.Snapshots, allowed.Refs = append(allowed.Snapshots, expiry.GetSnapshotIds()...), append(allowed.Refs, expiry.GetRefs()...)
		allowed.Schemas, allowed.Specs = append(allowed.Schemas, expiry.GetSchemaIds()...), append(allowed.Specs, expiry.GetSpecIds()...)
	}
	return allowed, nil
}

// activity is nil unless the run paces itself. Whoever approves a plan has chosen the time.
func (r *run) activity(inv *inventory.Inventory) (*plan.Activity, error) {
	if !r.GetAutomatic() || r.GetApproved() {
		return nil, nil
	}
	band, err := plan.BandOf(inv, r.rules.Compact)
	return plan.ActivityOf(inv, r.rules.Compact, band, r.now()), err
}

// withinBudget keeps groups, from the first on, for as long as the run's bytes last. The first is kept whatever its
// size, or a table with larger groups than a day's budget would never be maintained.
func withinBudget[G any](groups []G, budget int64, bytes func(G) int64) []G {
	if budget == 0 {
		return groups
	}
	for i, group := range groups {
		if budget -= bytes(group); budget < 0 {
			return groups[:max(1, i)]
		}
	}
	return groups
}

// splitApproved parts a plan task's approved groups from those that it is to plan again.
func splitApproved(groups []*workerv1.Group) (approved, others []*workerv1.Group) {
	isApproved := (*workerv1.Group).GetApproved
	return slices.DeleteFunc(slices.Clone(groups), func(group *workerv1.Group) bool { return !isApproved(group) }), slices.DeleteFunc(slices.Clone(groups), isApproved)
}
