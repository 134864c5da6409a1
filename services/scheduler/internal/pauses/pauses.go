// Package pauses keeps the parts of the lake in which nothing is to be committed or purged for now.
// They are in the database, so a pause holds at once on every replica.
package pauses

import (
	"slices"
	"strings"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

const (
	// maxPauses is finite because every commit and every batch of a purge is checked against each.
	maxPauses      = 1000
	maxReasonBytes = 1024
)

// Add records a pause, in place of any with the same match.
func Add(tx store.Tx, pause *seracv1.Pause) error {
	switch {
	case pause.Match == "":
		return fault.New(fault.Usage, "nothing is named to pause").WithRemedy("Name a catalog, a namespace or a table, or '*' for the whole lake.")
	case strings.ContainsRune(pause.Match, 0):
		return fault.New(fault.Usage, "the match holds a NUL character")
	case len(pause.Reason) > maxReasonBytes:
		return fault.New(fault.Usage, "the reason is %d bytes long, and the most is %d", len(pause.Reason), maxReasonBytes)
	}
	if err := policy.CheckMatch(pause.Match); err != nil {
		return err
	}
	standing, err := tx.Pauses()
	if err != nil {
		return err
	}
	if len(standing) >= maxPauses && !slices.ContainsFunc(standing, func(other *seracv1.Pause) bool { return other.Match == pause.Match }) {
		return fault.New(fault.Usage, "there are %d pauses, which is the most", maxPauses).WithRemedy("Resume some, or pause a namespace in their place.")
	}
	return tx.SavePause(pause)
}

// Standing is the pauses at one moment.
type Standing struct {
	pauses  []*seracv1.Pause
	matches []policy.Match
}

// Read parses each match once, for a caller with many tables.
func Read(state store.Reader) (standing Standing, err error) {
	standing.pauses, err = state.Pauses()
	for _, pause := range standing.pauses {
		standing.matches = append(standing.matches, policy.ParseMatch(pause.Match))
	}
	return standing, err
}

// Covering returns a pause that selects any of a table's names, or nil.
func (s Standing) Covering(names ...string) *seracv1.Pause {
	for i, match := range s.matches {
		if slices.ContainsFunc(names, match.Selects) {
			return s.pauses[i]
		}
	}
	return nil
}

// Lift ends the pauses that lie within a match. It also returns those that go on covering some of it.
func Lift(tx store.Tx, match string) (lifted, remaining []*seracv1.Pause, err error) {
	standing, err := tx.Pauses()
	if err != nil {
		return nil, nil, err
	}
	for _, pause := range standing {
		if liesWithin(pause.Match, match) {
			if err := tx.DeletePause(pause.Match); err != nil {
				return nil, nil, err
			}
			lifted = append(lifted, pause)
			continue
		}
		switch overlaps, err := overlap(tx.Reader, pause.Match, match); {
		case err != nil:
			return nil, nil, err
		case overlaps:
			remaining = append(remaining, pause)
		}
	}
	return lifted, remaining, nil
}

// liesWithin is true only if outer surely selects every table, present or future, that inner does.
func liesWithin(inner, outer string) bool {
	switch {
	case inner == outer || outer == "" || outer == "*":
		return true
	case strings.HasPrefix(outer, "/"):
		return false
	case strings.HasPrefix(inner, "/"):
		inner = policy.ParseMatch(inner).Prefix() + "*"
	}
	// The inner glob is read as a name. Only a star can stand for all that its stars do.
	return policy.ParseMatch(outer).Selects(inner) && (!strings.Contains(outer, "?") || !strings.Contains(inner, "*"))
}

func overlap(state store.Reader, paused, resumed string) (bool, error) {
	first, second := policy.ParseMatch(paused), policy.ParseMatch(resumed)
	if liesWithin(resumed, paused) {
		return true, nil
	}
	if !strings.HasPrefix(first.Prefix(), second.Prefix()) {
		if first, second = second, first; !strings.HasPrefix(first.Prefix(), second.Prefix()) {
			return false, nil
		}
	}
	for table, err := range state.Tables(first, "") {
		if err != nil || second.Selects(table.View.Name) {
			return err == nil, err
		}
	}
	return false, nil
}
