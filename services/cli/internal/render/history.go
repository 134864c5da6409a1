package render

import (
	"strings"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// pointsPerMark is how much of a score each mark of its bar stands for.
const pointsPerMark = 10

// History lists a table's past health, the newest first.
func (s Style) History(table string, points []*seracv1.HealthPoint) string {
	if len(points) == 0 {
		return s.Note("%s has not been measured yet.", table)
	}
	list := grid{align: "llrlrrrrr"}
	list.head("scanned", "health", "score", "", "files", "small", "deletes", "snapshots", "size")
	for _, point := range points {
		judged, signals := status(&seracv1.Health{Status: point.GetStatus()}), point.GetSignals()
		list.row(faint.text(clock(point.GetScanTime())), judged, number(int64(point.GetScore())),
			judged.ink.text(strings.Repeat("▪", int(min(max(point.GetScore(), 0), 100)/pointsPerMark))),
			number(signals.GetDataFiles()), number(signals.GetSmallFiles()), number(deleteFiles(signals)), number(signals.GetSnapshots()),
			plain.text(words.Size(signals.GetDataBytes())))
	}
	p := s.page()
	p.grid(list)
	return p.String()
}
