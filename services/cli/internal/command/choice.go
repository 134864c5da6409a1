package command

import (
	"maps"
	"slices"
	"strings"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// choices are the values of one of the API's enums, as people type them: RUN_STATE_AWAITING_APPROVAL is awaiting-approval.
type choices[Enum ~int32] struct {
	flag, noun, prefix string
	names              map[int32]string
}

func (c choices[Enum]) typed(value int32) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(c.names[value], c.prefix), "_", "-"))
}

// values leaves out the first, which stands for none.
func (c choices[Enum]) values() []int32 { return slices.Sorted(maps.Keys(c.names))[1:] }

func (c choices[Enum]) String() string {
	var names []string
	for _, value := range c.values() {
		names = append(names, c.typed(value))
	}
	return strings.Join(names, ", ")
}

func (c choices[Enum]) parse(name string) (Enum, error) {
	wanted := strings.NewReplacer(" ", "-", "_", "-").Replace(strings.ToLower(strings.TrimSpace(name)))
	for _, value := range c.values() {
		if c.typed(value) == wanted {
			return Enum(value), nil
		}
	}
	return 0, fault.New(fault.Usage, "%s: there is no %s %q", c.flag, c.noun, name).WithRemedy("Choose from %s.", c)
}

func (c choices[Enum]) parseAll(names []string) (values []Enum, err error) {
	for _, name := range names {
		value, err := c.parse(name)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}
