package policy

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/dustin/go-humanize"
)

type setter func(value string) error

// A comma is a thousands separator or an error, since "1,5 GB" must not read as 15 GB.
var sizePattern = regexp.MustCompile(`^(\d{1,3}(?:,\d{3})+|\d*\.?\d+)\s*(?:([kmgt])i?)?b?$`)

// ParseSize reads a size as people type it. As in Spark, MB and MiB both mean 1,048,576 bytes.
func ParseSize(value string) (int64, error) {
	if parts := sizePattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(value))); parts != nil {
		if parts[2] != "" {
			parts[2] += "ib"
		}
		if bytes, err := humanize.ParseBytes(parts[1] + parts[2]); err == nil && bytes > 0 && bytes <= math.MaxInt64>>10 {
			return int64(bytes), nil
		}
	}
	return 0, fmt.Errorf("%q is not a size above zero, such as 256MiB", value)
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

func size(target *int64) setter {
	return func(value string) (err error) {
		*target, err = ParseSize(value)
		return err
	}
}

func count(target *int) setter {
	return func(value string) (err error) {
		if *target, err = strconv.Atoi(strings.TrimSpace(value)); err != nil || *target < 1 {
			return fmt.Errorf("%q is not a whole number above zero", value)
		}
		return nil
	}
}

func score(target *int) setter {
	return func(value string) (err error) {
		if *target, err = strconv.Atoi(strings.TrimSpace(value)); err != nil || *target < 0 || *target > 100 {
			return fmt.Errorf("%q is not a score from 0 to 100", value)
		}
		return nil
	}
}

var labelPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,62}$`)

// ParseLabel reads the name of a pool, which becomes part of a NATS subject.
func ParseLabel(value string) (string, error) {
	label := strings.ToLower(strings.TrimSpace(value))
	if !labelPattern.MatchString(label) {
		return "", fmt.Errorf("%q is not a label of up to 63 letters, digits, dashes and underscores", value)
	}
	return label, nil
}

func label(target *string) setter {
	return func(value string) (err error) {
		*target, err = ParseLabel(value)
		return err
	}
}

func ratio(target *float64) setter {
	return func(value string) (err error) {
		number, isPercent := strings.CutSuffix(strings.TrimSpace(value), "%")
		if *target, err = strconv.ParseFloat(strings.TrimSpace(number), 64); isPercent {
			*target /= 100
		}
		if inRange := *target > 0 && *target <= 1; err != nil || !inRange {
			return fmt.Errorf("%q is not a share above 0 and at most 1, such as 0.3 or 30%%", value)
		}
		return nil
	}
}

func flag(target *bool) setter {
	return func(value string) error {
		switch strings.ToLower(strings.TrimSpace(value)) {
		case "true", "yes", "on":
			*target = true
		case "false", "no", "off":
			*target = false
		default:
			return fmt.Errorf("%q is not true or false", value)
		}
		return nil
	}
}

func text(target *string) setter {
	return func(value string) error {
		if *target = strings.TrimSpace(value); *target == "" {
			return errors.New("the value is empty")
		}
		return nil
	}
}

func matches(target *string) setter {
	return func(value string) error {
		for match := range strings.SplitSeq(value, ",") {
			if err := CheckMatch(match); err != nil {
				return err
			}
		}
		return text(target)(value)
	}
}

func oneOf[T ~string](target *T, choices ...T) setter {
	return func(value string) error {
		if *target = T(strings.ToLower(strings.TrimSpace(value))); !slices.Contains(choices, *target) {
			return fmt.Errorf("%q is not one of %v", value, choices)
		}
		return nil
	}
}
