package registry

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

const (
	// wakeGap is the least time between a table's scans, however many notices come.
	wakeGap = time.Second
	// maxHints bounds what is remembered of other people's events.
	maxHints = 10_000
	// maxNoticeBytes bounds each name and id in a notice.
	maxNoticeBytes = 4096
)

// NotifyCommit has a table scanned soon, or its catalog listed if the table is not known.
func (r *Registry) NotifyCommit(ctx context.Context, name string) error {
	if name = strings.TrimSpace(name); name == "" || len(name) > maxNoticeBytes || strings.ContainsRune(name, 0) {
		return fault.New(fault.Usage, "the notice names no table").WithRemedy("Name one as catalog.namespace.table.")
	}
	if table, err := r.wake(ctx, name); table != nil || err != nil {
		return err
	}
	catalogs, err := r.catalogNames(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(catalogs, func(catalog string) bool { return strings.HasPrefix(name, catalog+".") })
	if i < 0 {
		return fault.New(fault.NotFound, "%q names no configured catalog", name).
			WithRemedy("A table's name starts with its catalog's: %s.", strings.Join(catalogs, ", "))
	}
	r.hints.askForListing(catalogs[i])
	return nil
}

// CloudEvent holds the attributes of a Lakekeeper event that say which table it is about.
type CloudEvent struct {
	// Type is such as "updateTable" or "dropTable", and Kind is "table" or "view".
	Type      string `json:"type"`
	Kind      string `json:"tabular-type"`
	UUID      string `json:"tabular-id"`
	Warehouse string `json:"warehouse-id"`
	// Namespace has the unit separator between its levels.
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// NotifyCloudEvent has the event's table scanned soon, and its catalog listed if the event may have changed the list.
// An event is only a hint: what the catalog says then is what counts.
func (r *Registry) NotifyCloudEvent(ctx context.Context, event CloudEvent) error {
	switch text := event.UUID + event.Warehouse + event.Namespace + event.Name; {
	case event.Type == "":
		return fault.New(fault.Usage, "the event has no type").WithRemedy("Send a CloudEvent in the structured JSON form.")
	case len(text) > maxNoticeBytes || strings.ContainsRune(text, 0):
		return fault.New(fault.Usage, "the event's table has no valid name")
	case event.UUID == "" && event.Name == "", event.Kind != "" && !strings.EqualFold(event.Kind, "table"):
		return nil
	}
	names, catalogs, err := r.subjectsOf(ctx, event)
	if err != nil {
		return err
	}
	known := false
	for _, name := range names {
		table, err := r.wake(ctx, name)
		if err != nil {
			return err
		}
		known = known || table != nil
	}
	// The events of a warehouse that Serac does not watch never stop, so each of its tables is looked for only once.
	if event.Type != "updateTable" || !known && r.hints.isNewStranger(event.UUID+event.Namespace+event.Name) {
		for _, catalog := range catalogs {
			r.hints.askForListing(catalog)
		}
	}
	return nil
}

// subjectsOf returns the names that an event's table may have, and the catalogs that it may be in.
func (r *Registry) subjectsOf(ctx context.Context, event CloudEvent) (names, catalogs []string, err error) {
	if catalogs, err = r.catalogNames(ctx); err != nil {
		return nil, nil, err
	}
	if event.UUID != "" {
		if names, err = r.Store.Read(ctx).NamesOf(&seracv1.TableIdentity{Uuid: strings.ToLower(event.UUID)}); err != nil {
			return nil, nil, err
		}
	}
	if len(names) > 0 {
		catalogs = slices.DeleteFunc(catalogs, func(catalog string) bool {
			return !slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, catalog+".") })
		})
		return names, r.hints.catalogsOf(event.Warehouse, catalogs, true), nil
	}
	catalogs = r.hints.catalogsOf(event.Warehouse, catalogs, false)
	for _, catalog := range catalogs {
		names = append(names, policy.TableName(catalog, strings.Split(event.Namespace, "\x1f"), event.Name))
	}
	return names, catalogs, nil
}

// catalogNames asks a scanner only before the first listing.
func (r *Registry) catalogNames(ctx context.Context) (names []string, err error) {
	known, err := r.Store.Read(ctx).Catalogs()
	if len(known) == 0 && err == nil {
		return r.catalogs(ctx)
	}
	for _, catalog := range known {
		names = append(names, catalog.Catalog)
	}
	return names, err
}

// wake returns nil for an unknown table. Of a burst of notices, only the first writes.
func (r *Registry) wake(ctx context.Context, name string) (*store.Table, error) {
	table, err := r.Store.Read(ctx).Table(name)
	if table == nil || !table.ScanDue.IsZero() && !table.ScanDue.After(r.wakeTime(table)) {
		return table, err
	}
	return table, r.Store.Write(ctx, func(tx store.Tx) error {
		locked, err := tx.LockTable(name)
		if locked == nil {
			return err
		}
		locked.ScanBy(r.wakeTime(locked))
		return tx.SaveTable(locked)
	})
}

func (r *Registry) wakeTime(table *store.Table) time.Time {
	if rested := table.ScanSendTime.Add(wakeGap); rested.After(r.Now()) {
		return rested
	}
	return r.Now()
}

// hints is what notices have told this replica. Losing it delays a listing until its usual time.
type hints struct {
	mutex      sync.Mutex
	listings   map[string]chan struct{}
	warehouses map[string][]string
	strangers  map[string]bool
}

func (h *hints) listingsOf(catalog string) chan struct{} {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.listings[catalog] == nil {
		remember(&h.listings, catalog, make(chan struct{}, 1))
	}
	return h.listings[catalog]
}

func (h *hints) askForListing(catalog string) {
	select {
	case h.listingsOf(catalog) <- struct{}{}:
	default:
	}
}

// catalogsOf narrows the possible catalogs to those that a warehouse is known to be, or learns that they are.
func (h *hints) catalogsOf(warehouse string, possible []string, certain bool) []string {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if certain && warehouse != "" {
		remember(&h.warehouses, warehouse, possible)
	}
	if known := h.warehouses[warehouse]; known != nil {
		return known
	}
	return possible
}

func (h *hints) isNewStranger(table string) bool {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	seen := h.strangers[table]
	remember(&h.strangers, table, true)
	return !seen
}

func remember[V any](memory *map[string]V, key string, value V) {
	if *memory == nil || len(*memory) >= maxHints {
		*memory = map[string]V{}
	}
	(*memory)[key] = value
}
