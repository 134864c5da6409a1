package plan

import (
	"strings"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// The table properties that record the floors, for every Serac that meets the table.
const (
	minimumProperty = "serac.expire.minimum"
	holdProperty    = "serac.hold"
)

// Floors are the retention that nothing overrides: the higher of the policy's and the table's own record.
type Floors struct {
	Minimum time.Duration
	Hold    bool
	// Unrecorded are the properties that the table lacks. Serac only ever raises them.
	Unrecorded iceberg.Properties
}

// FloorsOf reads a table's floors.
func FloorsOf(properties iceberg.Properties, rules policy.Policy) (floors Floors, err error) {
	floors.Unrecorded = iceberg.Properties{}
	if text, isSet := properties[minimumProperty]; isSet {
		if floors.Minimum, err = policy.ParseDuration(text); err != nil {
			return floors, fault.New(fault.Failed, "the table's property %s: %w", minimumProperty, err).WithRemedy("Correct the property.")
		}
	}
	if rules.Expire.Minimum > floors.Minimum {
		floors.Minimum, floors.Unrecorded[minimumProperty] = rules.Expire.Minimum, policy.FormatDuration(rules.Expire.Minimum)
	}
	// Any other text holds, such as the name of a case.
	text, isSet := properties[holdProperty]
	if floors.Hold = isSet && !strings.EqualFold(strings.TrimSpace(text), "false"); rules.Hold && !floors.Hold {
		floors.Hold, floors.Unrecorded[holdProperty] = true, "true"
	}
	return floors, nil
}

// Held is an error if the table is on hold.
func (f Floors) Held() error {
	if !f.Hold {
		return nil
	}
	return fault.New(fault.Failed, "the table is on hold").
		WithRemedy("To lift the hold, take it out of the policy, and then unset the table's property %s.", holdProperty)
}
