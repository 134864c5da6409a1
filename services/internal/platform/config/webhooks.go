package config

import "github.com/serac-lakehouse/serac/services/internal/platform/fault"

// Webhook is a receiver of events.
type Webhook struct{}

func (file) readWebhooks(*Config, field) error {
	return fault.New(fault.Usage, "webhooks are not supported")
}
