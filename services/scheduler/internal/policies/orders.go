package policies

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
	"golang.org/x/sync/errgroup"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/pkg/sortorder"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/internal/query/sortkey"
)

const (
	orderKey = "compact.sort-order"
	// One request's orders are held up against this many tables, for this long. Health reports on the others.
	maxOrderChecks  = 200
	orderChecksWait = 10 * time.Second
	orderCheckers   = 8
)

// Description is a table as a scanner has just found it.
type Description struct {
	*workerv1.DescribeTableResponse
	schema *iceberg.Schema
}

// Describe loads a table under these rules.
func (r *Rules) Describe(ctx context.Context, scanner workerv1.ScannerServiceClient, table *seracv1.Table) (Description, error) {
	response, err := scanner.DescribeTable(ctx, &workerv1.DescribeTableRequest{Table: table.Identity, Policy: r.Stated(table.Name)})
	if err != nil {
		return Description{}, err
	}
	described := Description{DescribeTableResponse: response, schema: &iceberg.Schema{}}
	if err := json.Unmarshal(response.Schema, described.schema); err != nil {
		return Description{}, fmt.Errorf("read the schema of %s: %w", table.Name, err)
	}
	return described, nil
}

// Fit returns an order in the table's own spelling. Its errors name the column.
func (d Description) Fit(order string) (string, error) {
	key, err := sortkey.Parse(order, d.schema)
	return key.Order().String(), err
}

// orderIn is empty unless the settings are valid and sort by a column.
func orderIn(settings policy.Settings) string {
	parsed, err := policy.Parse(settings)
	if err != nil || parsed.Compact.SortOrder == (sortorder.Order{}).String() {
		return ""
	}
	return parsed.Compact.SortOrder
}

func unfitOrder(table string, cause error) *fault.Error {
	return fault.New(fault.Usage, "%s does not fit %s: %w", orderKey, table, cause)
}

// CheckOrder refuses a run's overrides if their sort order does not fit the table.
func (r *Rules) CheckOrder(ctx context.Context, scanner workerv1.ScannerServiceClient, table *seracv1.Table, overrides policy.Settings) error {
	order := orderIn(overrides)
	if order == "" {
		return nil
	}
	described, err := r.Describe(ctx, scanner, table)
	if err != nil {
		return err
	}
	if _, err := described.Fit(order); err != nil {
		return unfitOrder(table.Name, err).WithRemedy("Correct the order.")
	}
	return nil
}

// orderCheck is a table that is to take its order from one of the applied policies.
type orderCheck struct {
	table           string
	policy          *seracv1.Policy
	unfit, unloaded error
}

// checkOrders refuses a sort order that does not fit a table that would follow it. Its warnings are by match.
func (d *Desk) checkOrders(ctx context.Context, applied []*seracv1.Policy) (map[string][]*seracv1.Problem, error) {
	sorting := map[string]*seracv1.Policy{}
	for _, given := range applied {
		if orderIn(given.Settings) != "" {
			sorting[given.Match] = given
		}
	}
	if len(sorting) == 0 {
		return nil, nil
	}
	state := d.Store.Read(ctx)
	rules, err := d.combine(state, applied, func(*seracv1.Policy) error { return nil })
	if err != nil {
		return nil, err
	}
	names, err := state.AllTableNames()
	if err != nil {
		return nil, err
	}
	checks, unchecked := rules.orderChecks(names, sorting)
	call, cancel := context.WithTimeout(ctx, orderChecksWait)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(orderCheckers)
	for _, check := range checks {
		group.Go(func() error {
			table, err := state.Table(check.table)
			if table != nil {
				check.run(call, rules, d.Scanner, table.View)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return judgeOrders(checks, unchecked)
}

// orderChecks also counts, by match, the tables that are past the limit.
func (r *Rules) orderChecks(names []string, sorting map[string]*seracv1.Policy) (checks []*orderCheck, unchecked map[string]int) {
	unchecked = map[string]int{}
	for _, name := range names {
		for _, position := range r.index.Matching(name) {
			given := sorting[r.all[position].Match]
			if given == nil || position >= len(r.stored) || orderIn(given.Settings) != orderIn(r.Stated(name)) {
				continue
			}
			if len(checks) < maxOrderChecks {
				checks = append(checks, &orderCheck{table: name, policy: given})
			} else {
				unchecked[given.Match]++
			}
			break
		}
	}
	return checks, unchecked
}

func (c *orderCheck) run(ctx context.Context, rules *Rules, scanner workerv1.ScannerServiceClient, table *seracv1.Table) {
	described, err := rules.Describe(ctx, scanner, table)
	if c.unloaded = err; err != nil {
		return
	}
	if order := orderIn(c.policy.Settings); order == orderIn(described.Policy) {
		_, c.unfit = described.Fit(order)
	}
}

func judgeOrders(checks []*orderCheck, unchecked map[string]int) (map[string][]*seracv1.Problem, error) {
	const remedy = "The health of a table that it does not fit will say so."
	warnings := map[string][]*seracv1.Problem{}
	for _, check := range checks {
		switch match := check.policy.Match; {
		case check.unfit != nil:
			return nil, fault.New(fault.Usage, "%s: %w", check.policy.Place, unfitOrder(check.table, check.unfit)).
				WithRemedy("Correct the order, narrow the match, or give that table an order of its own.")
		case check.unloaded == nil:
		case len(warnings[match]) > 0:
			unchecked[match]++
		default:
			warnings[match] = []*seracv1.Problem{{
				Message: fmt.Sprintf("%s was not checked against %s: %s", orderKey, check.table, fault.Message(check.unloaded)), Remedy: remedy,
			}}
		}
	}
	for _, match := range slices.Sorted(maps.Keys(unchecked)) {
		warnings[match] = append(warnings[match], &seracv1.Problem{
			Message: fmt.Sprintf("%s was not checked against %d more of the matching tables", orderKey, unchecked[match]), Remedy: remedy,
		})
	}
	return warnings, nil
}
