// Package words writes values for the messages that people read.
package words

import (
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// Files writes a number of files: "1 file", "2,000 files".
func Files(count int64) string {
	return humanize.Comma(count) + " " + english.PluralWord(int(count), "file", "")
}

// Amount writes files with their size: "2,000 files (1.5 GiB)".
func Amount(amount store.Amount) string {
	return Files(amount.Files) + " (" + humanize.IBytes(uint64(amount.Bytes)) + ")"
}

// Moment writes a time to the minute.
func Moment(when time.Time) string { return when.UTC().Format("2006-01-02 15:04 UTC") }

var shellWord = regexp.MustCompile(`^[\w./:=-]+$`)

// Argument quotes a name where need be, so that a suggested command is safe to paste.
func Argument(name string) string {
	if shellWord.MatchString(name) {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}
