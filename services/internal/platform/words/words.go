// Package words writes values for the messages that people read, so that every service and command spells them alike.
package words

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Count writes a number with its noun: "1 file", "2,000 files".
func Count[N int | int32 | int64](count N, noun string) string {
	return english.Plural(int(count), noun, "")
}

// Size writes a number of bytes: "1.5 GiB".
func Size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// FilesAndSize writes an amount of storage: "2,000 files (1.5 GiB)".
func FilesAndSize(files, bytes int64) string { return Count(files, "file") + " (" + Size(bytes) + ")" }

// Moment writes a time to the minute.
func Moment(when time.Time) string { return when.UTC().Format("2006-01-02 15:04 UTC") }

// Enum writes a value in lower case, without the prefix that all of its kind share: OUTCOME_SET_ASIDE is "set_aside".
// One that this version does not know is its number.
func Enum(value protoreflect.Enum) string { return EnumNumber(value.Descriptor(), value.Number()) }

// EnumNumber is Enum for a value that was found by reflection.
func EnumNumber(enum protoreflect.EnumDescriptor, number protoreflect.EnumNumber) string {
	value := enum.Values().ByNumber(number)
	if value == nil {
		return strconv.Itoa(int(number))
	}
	prefix := strings.TrimSuffix(string(enum.Values().Get(0).Name()), "UNSPECIFIED")
	return strings.ToLower(strings.TrimPrefix(string(value.Name()), prefix))
}

var shellWord = regexp.MustCompile(`^[\w./:=-]+$`)

// Argument quotes text unless a shell would take it as one plain word, so that a suggested command is safe to paste.
func Argument(text string) string {
	if shellWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Nearest returns the candidate that a mistyped word most likely meant.
func Nearest(word string, candidates []string) (nearest string) {
	word, least := word[:min(len(word), 256)], math.MaxInt
	for _, candidate := range candidates {
		if distance := levenshtein.ComputeDistance(word, candidate); distance < least {
			nearest, least = candidate, distance
		}
	}
	return nearest
}
