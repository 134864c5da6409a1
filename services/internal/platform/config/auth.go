package config

import (
	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// Access is the auth and tls sections.
type Access struct{}

// Principal returns an identity with the grants that this configuration gives it.
func (Access) Principal(auth.Identity) auth.Principal { return auth.Local() }

func (*Access) setters() map[string]setter { return nil }

func (file) readAuth(*Config, field) error { return fault.New(fault.Usage, "auth is not supported") }
