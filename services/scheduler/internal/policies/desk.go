package policies

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

const (
	maxApplied     = 1000
	maxStored      = 10_000
	maxValueLength = 4096
	maxPlaceLength = 512
)

// Desk edits the API's policies, and holds all policies up against the lake.
type Desk struct {
	Book    *Book
	Store   *store.Store
	Scanner workerv1.ScannerServiceClient
	// Discover lists the catalogs.
	Discover func(context.Context) error
	// OneShot says that nothing else lists them.
	OneShot bool
	Now     func() time.Time
	Log     *slog.Logger
}

// Apply stores all of the policies, or none. It returns them with their tables and warnings.
func (d *Desk) Apply(ctx context.Context, request *seracv1.ApplyPoliciesRequest) (*seracv1.ApplyPoliciesResponse, error) {
	applied, err := d.admit(ctx, request.Policies)
	if err != nil {
		return nil, err
	}
	d.lookAround(ctx)
	warnings, err := d.checkOrders(ctx, applied)
	if err != nil {
		return nil, err
	}
	var rules *Rules
	if request.DryRun {
		if err = checkUnchanged(d.Store.Read(ctx), request); err == nil {
			rules, err = d.combine(d.Store.Read(ctx), applied, func(*seracv1.Policy) error { return nil })
		}
	} else {
		err = d.Store.Write(ctx, func(tx store.Tx) (err error) {
			if err := tx.RevisePolicies(); err != nil {
				return err
			}
			if err := checkUnchanged(tx.Reader, request); err != nil {
				return err
			}
			if rules, err = d.combine(tx.Reader, applied, func(old *seracv1.Policy) error { return mayUndo(ctx, old) }); err != nil {
				return err
			}
			if err := tx.SavePolicies(applied); err != nil {
				return err
			}
			return d.rescan(tx, applied)
		})
	}
	if err != nil {
		return nil, err
	}
	fits, err := d.survey(ctx, rules, policy.Match{})
	if err != nil {
		return nil, err
	}
	response := &seracv1.ApplyPoliciesResponse{}
	for _, fit := range fits[len(rules.stored)-len(applied) : len(rules.stored)] {
		fit.view.Warnings = append(fit.view.Warnings, warnings[fit.view.Match]...)
		response.Policies = append(response.Policies, fit.view)
	}
	if request.DryRun {
		err = d.preview(d.Store.Read(ctx), rules, applied, response)
	}
	return response, err
}

// admit checks each policy by itself, and returns them as they are to be stored.
func (d *Desk) admit(ctx context.Context, given []*seracv1.Policy) (admitted []*seracv1.Policy, err error) {
	if len(given) == 0 || len(given) > maxApplied {
		return nil, fault.New(fault.Usage, "the request has %d policies, and must have from 1 to %d", len(given), maxApplied)
	}
	places := map[string]string{}
	for i, request := range given {
		stored := &seracv1.Policy{
			Match: strings.TrimSpace(request.GetMatch()), Settings: request.GetSettings(), Place: cmp.Or(request.GetPlace(), "the API"),
			Source: seracv1.PolicySource_POLICY_SOURCE_API, Author: auth.From(ctx).Name, UpdateTime: timestamppb.New(d.Now()),
		}
		place := fmt.Sprintf("policy %d", i+1)
		if len(stored.Place) > maxPlaceLength {
			return nil, fault.New(fault.Usage, "%s: its place is over %d bytes long", place, maxPlaceLength)
		}
		place = cmp.Or(request.GetPlace(), place)
		if err := check(stored); err != nil {
			return nil, fault.New(fault.Usage, "%s: %w", place, err)
		}
		if earlier, isRepeated := places[stored.Match]; isRepeated {
			return nil, fault.New(fault.Usage, "%s: the match %s is also that of %s", place, stored.Match, earlier).
				WithRemedy("Join the two: the API keeps one policy for each match.")
		}
		places[stored.Match], admitted = place, append(admitted, stored)
	}
	return admitted, nil
}

func check(given *seracv1.Policy) error {
	switch {
	case given.Match == "":
		return fault.New(fault.Usage, "the policy has no match").WithRemedy(`Name a catalog, a namespace or a table, or "*" for every table.`)
	case strings.ContainsFunc(given.Match, unicode.IsControl):
		return fault.New(fault.Usage, "the match holds a control character")
	}
	for _, key := range slices.Sorted(maps.Keys(given.Settings)) {
		if len(key)+len(given.Settings[key]) > maxValueLength {
			return fault.New(fault.Usage, "%.64s: the setting is over %d bytes long", key, maxValueLength)
		}
		if err := policy.CheckSetting(key, given.Settings[key]); err != nil {
			return err
		}
	}
	return policy.CheckMatch(given.Match)
}

// checkUnchanged keeps a caller who has read and edited a policy from undoing what another has saved since.
func checkUnchanged(state store.Reader, request *seracv1.ApplyPoliciesRequest) error {
	if !request.IfUnchanged {
		return nil
	}
	stored, err := state.Policies()
	if err != nil {
		return err
	}
	saved := map[string]*timestamppb.Timestamp{}
	for _, old := range stored {
		saved[old.Match] = old.UpdateTime
	}
	for _, given := range request.Policies {
		if match := strings.TrimSpace(given.Match); !proto.Equal(saved[match], given.UpdateTime) {
			return fault.New(fault.Stale, "someone has changed the policy for %s meanwhile", match).
				WithRemedy("Nothing was applied. Read the policy again, and repeat your change.")
		}
	}
	return nil
}

// combine returns the rules as they would be with these policies, which are then the last of the API's.
func (d *Desk) combine(state store.Reader, applied []*seracv1.Policy, mayReplace func(*seracv1.Policy) error) (*Rules, error) {
	stored, err := state.Policies()
	if err != nil {
		return nil, err
	}
	replaced := map[string]bool{}
	for _, given := range applied {
		replaced[given.Match] = true
	}
	var kept []*seracv1.Policy
	for _, old := range stored {
		if !replaced[old.Match] {
			kept = append(kept, old)
		} else if err := mayReplace(old); err != nil {
			return nil, err
		}
	}
	if total := len(kept) + len(applied); total > maxStored {
		return nil, fault.New(fault.Usage, "that would make %d policies, and the most is %d", total, maxStored).
			WithRemedy("Cover more tables with each, by namespace or by glob.")
	}
	rules := d.Book.compile(append(kept, applied...))
	for i := range applied {
		if err := rules.index.CheckConflicts(len(kept) + i); err != nil {
			return nil, err
		}
	}
	return rules, nil
}

// mayUndo repeats under the lock what the guard has checked, since an admin may have saved the policy in between.
func mayUndo(ctx context.Context, old *seracv1.Policy) error {
	for _, key := range slices.Sorted(maps.Keys(old.Settings)) {
		if policy.AffectsDeletion(key) && !auth.From(ctx).May(auth.Admin, auth.ScopeOf(old.Match)) {
			return fault.New(fault.Denied, "the policy for %s now has %s, which affects deletion", old.Match, key).WithRemedy("Ask an admin.")
		}
	}
	return nil
}

// Remove deletes the API's policy that has a match.
func (d *Desk) Remove(ctx context.Context, match string) error {
	match = strings.TrimSpace(match)
	return d.Store.Write(ctx, func(tx store.Tx) error {
		if err := tx.RevisePolicies(); err != nil {
			return err
		}
		stored, err := tx.Policies()
		if err != nil {
			return err
		}
		i := slices.IndexFunc(stored, func(old *seracv1.Policy) bool { return old.Match == match })
		if i < 0 {
			return d.notStored(match)
		}
		if err := mayUndo(ctx, stored[i]); err != nil {
			return err
		}
		if err := tx.DeletePolicy(match); err != nil {
			return err
		}
		return d.rescan(tx, stored[i:i+1])
	})
}

func (d *Desk) notStored(match string) error {
	missing := fault.New(fault.NotFound, "the API has no policy with the match %q", match)
	if i := slices.IndexFunc(d.Book.file, func(rule policy.Rule) bool { return rule.Match == match }); i >= 0 {
		return missing.WithRemedy("That policy is the file's: remove it from %s, and restart.", d.Book.file[i].Place)
	}
	return missing.WithRemedy("`serac policy list` lists the policies.")
}

// rescan has the tables of changed policies measured again, since health depends on policy. It goes through them once,
// in the order that everyone locks them in.
func (d *Desk) rescan(tx store.Tx, changed []*seracv1.Policy) error {
	index := new(Book).compile(changed).index
	names, err := tx.AllTableNames()
	for _, name := range names {
		if err == nil && len(index.Matching(name)) > 0 {
			err = tx.MakeScanDue(name, d.Now())
		}
	}
	return err
}
