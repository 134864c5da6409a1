package config

import "github.com/serac-lakehouse/serac/services/internal/platform/fault"

// Limits bound automatic runs.
type Limits struct{}

func defaultLimits() Limits { return Limits{} }

func (*Limits) setters() map[string]setter { return nil }

func (file) readLimits(*Config, field) error {
	return fault.New(fault.Usage, "limits are not supported")
}
