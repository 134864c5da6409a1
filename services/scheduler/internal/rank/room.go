package rank

import (
	"cmp"
	"slices"
	"time"

	"github.com/serac-lakehouse/serac/services/internal/platform/config"
)

const (
	// A table that is too large for what is left of the day's bytes does part of its work, given this fraction of them.
	leastShare = 10
	// overdue is the wait after which bytes are saved up for a table, or smaller ones would take them as they came free.
	overdue = 6 * time.Hour
)

// Room is what the limits leave, in the lake and in each catalog.
type Room struct {
	limits   config.Limits
	lake     scope
	catalogs map[string]*scope
	stalled  []string
}

type scope struct {
	name  string
	limit config.Limit
	runs  int
	bytes int64
	// saving says that the bytes that are left are kept for a table of higher rank.
	saving bool
}

// NewRoom returns the room in an idle lake.
func NewRoom(limits config.Limits) *Room {
	return &Room{limits: limits, lake: scope{name: "the lake", limit: limits.Limit}, catalogs: map[string]*scope{}}
}

// Use counts runs that are under way in a catalog, and bytes of the last 24 hours.
func (r *Room) Use(catalog string, runs int, bytes int64) {
	for _, s := range r.scopes(catalog) {
		s.runs, s.bytes = s.runs+runs, s.bytes+bytes
	}
}

// Stall notes a pool that leaves a run's tasks on the queue. That run takes no place, or a pool without executors
// would take them all, and the pool gets no other.
func (r *Room) Stall(pool string) { r.stalled = append(r.stalled, pool) }

// Full reports whether no run may start in any catalog.
func (r *Room) Full() bool { return r.lake.runs >= r.lake.limit.ConcurrentRuns }

// Grant is leave to start a run, or else why there is none.
type Grant struct {
	// MaxBytes is what is left of the day's bytes, and never 0. Reserved is how many the run is expected to use.
	MaxBytes, Reserved int64
	Refusal            string
}

// Ask takes nothing. Candidates must ask in order of rank, since an overdue one has bytes saved from those after it.
func (r *Room) Ask(candidate Candidate, now time.Time) Grant {
	if slices.Contains(r.stalled, candidate.Pool) {
		return Grant{Refusal: "waiting its turn: no executor of the pool " + candidate.Pool + " is free"}
	}
	var grant Grant
	left := r.lake.limit.BytesPerDay
	for _, s := range r.scopes(candidate.Catalog) {
		if s.runs >= s.limit.ConcurrentRuns {
			return Grant{Refusal: "waiting its turn: " + s.name + " is at its limit of concurrent runs"}
		}
	}
	for _, s := range r.scopes(candidate.Catalog) {
		own := max(0, s.limit.BytesPerDay-s.bytes)
		left = min(left, own)
		if needed := min(candidate.Bytes, max(1, s.limit.BytesPerDay/leastShare)); needed > own || needed > 0 && s.saving {
			s.saving = s.saving || now.Sub(candidate.Since) >= overdue
			grant.Refusal = cmp.Or(grant.Refusal, "waiting its turn: "+s.name+" is at its limit of bytes a day")
		}
	}
	if grant.Refusal == "" {
		grant.MaxBytes, grant.Reserved = max(left, 1), min(left, candidate.Bytes)
	}
	return grant
}

func (r *Room) scopes(catalog string) [2]*scope {
	if r.catalogs[catalog] == nil {
		own := r.limits.Catalogs[catalog]
		r.catalogs[catalog] = &scope{name: "its catalog", limit: config.Limit{
			ConcurrentRuns: cmp.Or(own.ConcurrentRuns, r.limits.ConcurrentRuns), BytesPerDay: cmp.Or(own.BytesPerDay, r.limits.BytesPerDay),
		}}
	}
	return [2]*scope{&r.lake, r.catalogs[catalog]}
}
