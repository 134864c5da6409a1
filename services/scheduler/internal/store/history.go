package store

import (
	"database/sql"
	"time"

	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

// PointHead is a point of a table's health history, without the health.
type PointHead struct {
	Owner string
	Time  time.Time
	// Digest is the same for points that say the same.
	Digest int64
}

func scanPointHead(rows *sql.Rows) (*PointHead, error) {
	head := &PointHead{}
	var scanned sql.NullInt64
	err := rows.Scan(&head.Owner, &scanned, &head.Digest)
	head.Time = timeOf(scanned)
	return head, err
}

// LastPoint returns an owner's newest point.
func (r Reader) LastPoint(owner string) (*PointHead, error) {
	return first(r, scanPointHead, `SELECT owner, scan_time, digest FROM health_points WHERE owner = $1 ORDER BY scan_time DESC LIMIT 1`, owner)
}

// AddPoint replaces any point of the same owner and time.
func (tx Tx) AddPoint(head PointHead, point *seracv1.HealthPoint) error {
	view, err := proto.Marshal(point)
	if err != nil {
		return err
	}
	return tx.exec(`INSERT INTO health_points (owner, scan_time, score, digest, view) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (owner, scan_time) DO UPDATE SET score = excluded.score, digest = excluded.digest, view = excluded.view`,
		head.Owner, instant(head.Time), int64(point.Score), head.Digest, view)
}

// Points returns up to limit of an owner's points from one time to before another, the newest first.
func (r Reader) Points(owner string, from, before time.Time, limit int) ([]*seracv1.HealthPoint, error) {
	return all(r, scanMessage[seracv1.HealthPoint], `SELECT view FROM health_points WHERE owner = $1 AND scan_time >= $2 AND scan_time < $3 ORDER BY scan_time DESC LIMIT $4`,
		owner, from.UnixMicro(), before.UnixMicro(), limit)
}

// OldestPoints returns some of a tier's points from before a time, the oldest first.
func (r Reader) OldestPoints(tier int, before time.Time) ([]*PointHead, error) {
	return all(r, scanPointHead, `SELECT owner, scan_time, digest FROM health_points WHERE tier = $1 AND scan_time < $2
		ORDER BY scan_time LIMIT 256`, tier, instant(before))
}

// KeepWorstPoint leaves one of an owner's points from one time to before another, and moves it to a tier.
func (tx Tx) KeepWorstPoint(owner string, from, before time.Time, tier int) error {
	const within = `owner = $1 AND scan_time >= $2 AND scan_time < $3`
	err := tx.exec(`DELETE FROM health_points WHERE `+within+`
		AND scan_time <> (SELECT scan_time FROM health_points WHERE `+within+` ORDER BY score, scan_time DESC LIMIT 1)`,
		owner, instant(from), instant(before))
	if err != nil {
		return err
	}
	return tx.exec(`UPDATE health_points SET tier = $4 WHERE `+within, owner, instant(from), instant(before), tier)
}

// ForgetPoints forgets an owner's points from before a time.
func (tx Tx) ForgetPoints(owner string, before time.Time) error {
	return tx.exec(`DELETE FROM health_points WHERE owner = $1 AND scan_time < $2`, owner, instant(before))
}
