package policy

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

type setter func(value string) error

func into[T any](target *T, parse func(string) (T, error)) setter {
	return func(value string) (err error) {
		*target, err = parse(value)
		return err
	}
}

// A comma is a thousands separator or an error, since "1,5 GB" must not read as 15 GB.
const wholeNumber = `\d{1,3}(?:[,_ ]\d{3})+|\d+`

var (
	sizePattern = regexp.MustCompile(`^(` + wholeNumber + `|\d*\.\d+) ?(?:([kmgt])(?:i|ilo|ega|iga|era|ibi|ebi)?)?(?:b|bytes?)?$`)
	// Three zeros after a point could be a thousand.
	countPattern = regexp.MustCompile(`^\+?(` + wholeNumber + `)(?:\.00?)?$`)
	separators   = strings.NewReplacer(",", "", "_", "", " ", "")
)

// plain returns a value in lower case, with one ordinary space between its words.
func plain(value string) string { return strings.ToLower(strings.Join(strings.Fields(value), " ")) }

// ParseSize reads a size as people type it. As in Spark, MB and MiB both mean 1,048,576 bytes.
func ParseSize(value string) (int64, error) {
	if parts := sizePattern.FindStringSubmatch(plain(value)); parts != nil {
		if parts[2] != "" {
			parts[2] += "ib"
		}
		if bytes, err := humanize.ParseBytes(separators.Replace(parts[1]) + parts[2]); err == nil && bytes > 0 && bytes <= math.MaxInt64>>10 {
			return int64(bytes), nil
		}
	}
	return 0, fmt.Errorf("%q is not a size above zero, such as 256MiB", value)
}

func size(target *int64) setter { return into(target, ParseSize) }

func parseWhole(value string) (int64, error) {
	parts := countPattern.FindStringSubmatch(plain(value))
	if parts == nil {
		return 0, strconv.ErrSyntax
	}
	return strconv.ParseInt(separators.Replace(parts[1]), 10, strconv.IntSize)
}

// ParseCount reads a whole number above zero as people type it.
func ParseCount(value string) (int, error) {
	number, err := parseWhole(value)
	if err != nil || number < 1 {
		return 0, fmt.Errorf("%q is not a whole number above zero", value)
	}
	return int(number), nil
}

func count(target *int) setter { return into(target, ParseCount) }

func score(target *int) setter {
	return func(value string) error {
		number, err := parseWhole(value)
		if *target = int(number); err != nil || number > 100 {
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

func label(target *string) setter { return into(target, ParseLabel) }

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

// ParseFlag reads true or false as people type them.
func ParseFlag(value string) (bool, error) {
	switch plain(value) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	default:
		return false, fmt.Errorf("%q is not true or false", value)
	}
}

func flag(target *bool) setter { return into(target, ParseFlag) }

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
			names := make([]string, len(choices))
			for i, choice := range choices {
				names[i] = string(choice)
			}
			return fmt.Errorf("%q is not one of %s", value, strings.Join(names, ", "))
		}
		return nil
	}
}
