package store

import (
	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

// Pauses returns every pause, in the order of their matches.
func (r Reader) Pauses() ([]*seracv1.Pause, error) {
	return all(r, scanMessage[seracv1.Pause], `SELECT view FROM pauses ORDER BY pattern`)
}

// SavePause replaces any pause that has the same match.
func (tx Tx) SavePause(pause *seracv1.Pause) error {
	view, err := proto.Marshal(pause)
	if err != nil {
		return err
	}
	return tx.exec(`INSERT INTO pauses (pattern, view) VALUES ($1, $2) ON CONFLICT (pattern) DO UPDATE SET view = excluded.view`, pause.Match, view)
}

// DeletePause lifts the pause that has a match.
func (tx Tx) DeletePause(match string) error {
	return tx.exec(`DELETE FROM pauses WHERE pattern = $1`, match)
}
