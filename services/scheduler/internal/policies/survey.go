package policies

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const (
	scannerWait = 2 * time.Second
	// maxSuggestions bounds the policies whose match is compared with every name.
	maxSuggestions = 20
)

// fit is a policy, with what it matches.
type fit struct {
	view *seracv1.Policy
	// concerns says that the policy bears on the part of the lake that was asked about, and that the caller may view.
	concerns bool
	// misfit is set if the policy is known to match no table, and doubt if it matches none of those listed so far.
	misfit, doubt *seracv1.Problem
}

// List returns the policies that bear on a match: the API's in the order of their matches, and then the file's.
func (d *Desk) List(ctx context.Context, within policy.Match, discover bool) (views []*seracv1.Policy, err error) {
	if discover {
		d.lookAround(ctx)
	}
	rules, err := d.Book.Read(d.Store.Read(ctx))
	if err != nil {
		return nil, err
	}
	fits, err := d.survey(ctx, rules, within)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(fits[:len(rules.stored)], func(a, b fit) int { return strings.Compare(a.view.Match, b.view.Match) })
	for _, fit := range fits {
		if fit.concerns {
			views = append(views, fit.view)
		}
	}
	return views, nil
}

// Misfits returns the policies within a match that are known to fit no table, each with the warning that says so first.
func (d *Desk) Misfits(ctx context.Context, rules *Rules, within policy.Match) (views []*seracv1.Policy, err error) {
	fits, err := d.survey(ctx, rules, within)
	for _, fit := range fits {
		if fit.concerns && fit.misfit != nil {
			views = append(views, fit.view)
		}
	}
	return views, err
}

// lookAround lists the catalogs if nothing else does. A hold must be possible while they are down, so a failure
// shows only as a doubt in the survey.
func (d *Desk) lookAround(ctx context.Context) {
	if d.OneShot {
		if err := d.Discover(ctx); err != nil {
			d.Log.Debug("cannot look for tables", "error", err)
		}
	}
}

// survey returns a fit for each of the rules, in their order.
func (d *Desk) survey(ctx context.Context, rules *Rules, within policy.Match) ([]fit, error) {
	if len(rules.all) == 0 {
		return nil, nil
	}
	names, err := d.Store.Read(ctx).AllTableNames()
	if err != nil {
		return nil, err
	}
	caller, fits, used := auth.From(ctx), make([]fit, len(rules.all)), make([]bool, len(rules.all))
	for i := range fits {
		fits[i].view = rules.view(i)
	}
	var visible []string
	for _, name := range names {
		mayView := caller.May(auth.Viewer, name)
		if mayView {
			visible = append(visible, name)
		}
		for _, i := range rules.index.Matching(name) {
			if used[i] = true; mayView {
				fits[i].view.Tables++
				fits[i].concerns = fits[i].concerns || within.Selects(name)
			}
		}
	}
	var lake *outline
	for i := range fits {
		fit := &fits[i]
		if !used[i] {
			if lake == nil {
				if lake, err = d.outline(ctx, visible); err != nil {
					return nil, err
				}
			}
			match := policy.ParseMatch(fit.view.Match)
			fit.concerns = caller.May(auth.Viewer, match.Scope()) && within.Selects(match.Scope())
			lake.judge(fit, match)
		}
		if err := rules.index.CheckConflicts(i); err != nil {
			fit.view.Warnings = append(fit.view.Warnings, &seracv1.Problem{Message: err.Error(), Remedy: "Set both in this policy."})
		}
	}
	return fits, nil
}

func (r *Rules) view(position int) *seracv1.Policy {
	if position < len(r.stored) {
		return proto.CloneOf(r.stored[position])
	}
	rule := r.all[position]
	return &seracv1.Policy{Match: rule.Match, Settings: rule.Settings, Place: rule.Place, Source: sourceOf(rule.Source)}
}

// outline is what is known of the lake, for judging a match that fits no known table.
type outline struct {
	caller auth.Principal
	// catalogs is nil if no scanner could name them. Those in unlisted may have tables that are not known.
	catalogs, unlisted []string
	// names has the tables that the caller may view, in order.
	names       []string
	suggestions int
}

func (d *Desk) outline(ctx context.Context, names []string) (*outline, error) {
	lake, state := &outline{caller: auth.From(ctx), names: names}, d.Store.Read(ctx)
	call, cancel := context.WithTimeout(ctx, scannerWait)
	defer cancel()
	if response, err := d.Scanner.ListCatalogs(call, &workerv1.ListCatalogsRequest{}); err == nil {
		lake.catalogs = response.Catalogs
	}
	known, err := state.Catalogs()
	if err != nil {
		return nil, err
	}
	for _, catalog := range lake.catalogs {
		wasListed, err := state.WasListed(catalog)
		if err != nil {
			return nil, err
		}
		if !wasListed || slices.ContainsFunc(known, func(last *seracv1.CatalogProblem) bool { return last.Catalog == catalog && last.Problem != nil }) {
			lake.unlisted = append(lake.unlisted, catalog)
		}
	}
	return lake, nil
}

func (o *outline) judge(fit *fit, match policy.Match) {
	warning := &seracv1.Problem{Message: fmt.Sprintf("%s: the match %s fits no table", fit.view.Place, fit.view.Match)}
	fit.view.Warnings = append(fit.view.Warnings, warning)
	switch {
	case o.catalogs == nil || slices.ContainsFunc(o.unlisted, match.MaySelectUnder):
		warning.Message += " so far"
		warning.Remedy = "Not every catalog has been listed in full; `serac tables` says why."
		fit.doubt = warning
		return
	case !slices.ContainsFunc(o.catalogs, match.MaySelectUnder):
		warning.Remedy = "A match starts with a catalog's name."
		catalogs := slices.DeleteFunc(slices.Clone(o.catalogs), func(name string) bool { return !o.caller.May(auth.Viewer, name) })
		if first, _, _ := strings.Cut(match.Prefix(), "."); len(catalogs) > 0 {
			warning.Remedy = fmt.Sprintf("A match starts with a catalog's name, and the nearest is %s.", words.Nearest(first, catalogs))
		}
	default:
		warning.Remedy = o.suggest(fit.view.Match, match) + "Correct or remove the policy, unless its tables are yet to come."
	}
	fit.misfit = warning
}

// suggest finds the first part of a name that no table has, and the nearest that stands in its place.
func (o *outline) suggest(text string, match policy.Match) string {
	if o.suggestions++; o.suggestions > maxSuggestions {
		return ""
	}
	parent := ""
	for part := range strings.SplitSeq(match.Scope(), ".") {
		var siblings []string
		for _, name := range o.names {
			if rest, isUnder := strings.CutPrefix(name, parent); isUnder {
				sibling, _, _ := strings.Cut(rest, ".")
				siblings = append(siblings, sibling)
			}
		}
		if part != "" && len(siblings) > 0 && !slices.Contains(siblings, part) {
			return fmt.Sprintf("The nearest name is %s%s. ", parent, words.Nearest(part, slices.Compact(siblings)))
		}
		parent += part + "."
	}
	if strings.HasPrefix(text, "/") {
		return "A regular expression must match the whole name, from the catalog on. "
	}
	return ""
}
