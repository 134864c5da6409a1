package directory

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const (
	// Engines read many tables that are not ours. So a name that is missing has the catalogs listed once in missLife,
	// and after any listing they rest for discoveryRest times as long as it took.
	missLife      = 5 * time.Minute
	discoveryRest = 20
	// rememberedMisses bounds those names. Any more wait for the scheduler's own listings.
	rememberedMisses = 10_000
)

// Listing is our tables at one moment. It never changes.
type Listing struct {
	// Catalogs has a problem for each whose last listing failed.
	Catalogs []*seracv1.CatalogProblem
	byName   map[string][]Entry
	byKey    map[string]string
	asked    time.Time
}

// Entry is a table's name, whole and in parts.
type Entry struct {
	Name, Catalog string
	// Path is its namespace and name.
	Path string
}

// NewListing indexes tables.
func NewListing(catalogs []*seracv1.CatalogProblem, tables []*seracv1.TableIdentity) *Listing {
	listing := &Listing{Catalogs: catalogs, byName: map[string][]Entry{}, byKey: map[string]string{}}
	for _, table := range tables {
		name := policy.NameOf(table)
		entry := Entry{Name: name, Catalog: table.GetCatalog(), Path: name[len(table.GetCatalog())+1:]}
		listing.byKey[KeyOf(table)] = name
		listing.index(entry.Path, entry)
		if len(table.GetNamespace()) > 0 {
			listing.index(table.GetName(), entry)
		}
	}
	return listing
}

func (l *Listing) index(name string, entry Entry) {
	name = strings.ToLower(name)
	l.byName[name] = append(l.byName[name], entry)
}

// Named returns the tables that have this path or this bare name, in any letter case.
func (l *Listing) Named(name string) []Entry { return l.byName[strings.ToLower(name)] }

// NameOfKey returns the name under which the scheduler last scanned a table, or "".
func (l *Listing) NameOfKey(key string) string { return l.byKey[key] }

type listings struct {
	scheduler workerv1.DirectoryServiceClient
	unwatched bool

	// turn is held during a call, so that one answer serves all who wait.
	turn          sync.Mutex
	latest        *Listing
	restUntil     time.Time
	missed        map[string]bool
	missesExpiry  time.Time
	outage        error
	outageExpires time.Time
}

// List returns a listing from the given time or later.
func (d *Directory) List(ctx context.Context, since time.Time) (*Listing, error) {
	l := &d.listings
	l.turn.Lock()
	defer l.turn.Unlock()
	if l.latest != nil && !l.latest.asked.Before(since) {
		return l.latest, nil
	}
	return l.renew(ctx, l.unwatched)
}

// LookFor lists the catalogs for the sake of names that matched nothing, unless that was done a short while ago.
// It returns the latest listing either way.
func (d *Directory) LookFor(ctx context.Context, names []string) (*Listing, error) {
	l := &d.listings
	l.turn.Lock()
	defer l.turn.Unlock()
	now := time.Now()
	if now.After(l.missesExpiry) {
		l.missed, l.missesExpiry = map[string]bool{}, now.Add(missLife)
	}
	var unasked []string
	for _, name := range names {
		if !l.missed[name] && len(l.missed)+len(unasked) < rememberedMisses {
			unasked = append(unasked, name)
		}
	}
	if l.latest != nil && (len(unasked) == 0 || now.Before(l.restUntil)) {
		return l.latest, nil
	}
	listing, err := l.renew(ctx, true)
	if err == nil {
		for _, name := range unasked {
			l.missed[name] = true
		}
	}
	return listing, err
}

func (l *listings) renew(ctx context.Context, discover bool) (*Listing, error) {
	asked := time.Now()
	if asked.Before(l.outageExpires) {
		return nil, l.outage
	}
	listing, err := l.fetch(ctx, discover)
	if errors.Is(err, errSlowCatalogs) {
		listing, err = l.fetch(ctx, false)
	}
	if err = fromScheduler(err); err != nil {
		if fault.Is(err, fault.Transient) && ctx.Err() == nil {
			l.outage, l.outageExpires = err, time.Now().Add(outageLife)
		}
		return nil, err
	}
	if discover {
		l.restUntil = time.Now().Add(discoveryRest * time.Since(asked))
	}
	listing.asked, l.latest = asked, listing
	return listing, nil
}

var errSlowCatalogs = errors.New("the catalogs were not listed in time")

// fetch waits for slow catalogs only where nothing else would list them.
func (l *listings) fetch(ctx context.Context, discover bool) (*Listing, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if !l.unwatched {
		defer time.AfterFunc(callTimeout, func() { cancel(errSlowCatalogs) }).Stop()
	}
	var tables []*seracv1.TableIdentity
	var catalogs []*seracv1.CatalogProblem
	stream, err := l.scheduler.ListIdentities(ctx, &workerv1.ListIdentitiesRequest{Discover: discover})
	for err == nil {
		var batch *workerv1.ListIdentitiesResponse
		batch, err = stream.Recv()
		tables, catalogs = append(tables, batch.GetTables()...), append(catalogs, batch.GetCatalogs()...)
	}
	switch {
	case errors.Is(err, io.EOF):
		return NewListing(catalogs, tables), nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	default:
		return nil, err
	}
}
