package store

import seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"

// Pauses returns every pause.
func (Reader) Pauses() ([]*seracv1.Pause, error) { return nil, nil }
