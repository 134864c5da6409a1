package call

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/internal/query/expr"
	"github.com/serac-lakehouse/serac/services/internal/query/sqlparse"
)

// parameter is an argument of a procedure, or a key in its options.
type parameter struct {
	name  string
	apply effect
}

// effect is what an argument does to a call. Its name is the parameter's.
type effect func(*Call, sqlparse.Argument) error

// arguments holds those that were given, and are not NULL.
type arguments map[string]sqlparse.Argument

func (a arguments) text(name string) string {
	if text := a[name].Text; text != nil {
		return strings.TrimSpace(*text)
	}
	return ""
}

func (c *Call) bind(parameters []parameter, list []sqlparse.Argument) (arguments, error) {
	given, seen, byName := arguments{}, map[int]bool{}, false
	for place, argument := range list {
		switch {
		case len(parameters) == 0:
			return nil, fmt.Errorf("%s takes no arguments", c.Procedure)
		case argument.Name != "":
			byName, place = true, slices.IndexFunc(parameters, func(p parameter) bool { return p.name == argument.Name })
			if place < 0 {
				return nil, unknownParameter(c.Procedure, argument.Name, parameters)
			}
		case byName:
			return nil, fmt.Errorf("argument %d of %s has no name, and follows one that has", place+1, c.Procedure)
		case place >= len(parameters):
			return nil, fmt.Errorf("%s takes at most %d arguments", c.Procedure, len(parameters))
		}
		if argument.Name = parameters[place].name; seen[place] {
			return nil, fmt.Errorf("%s is given twice", argument.Name)
		}
		if seen[place] = true; argument.Text == nil && argument.Time == nil && argument.Items == nil {
			continue
		}
		if err := parameters[place].apply(c, argument); err != nil {
			return nil, fault.New(fault.Usage, "%s: %w", argument.Name, err).WithRemedy("%s", fault.RemedyOf(err))
		}
		given[argument.Name] = argument
	}
	return given, nil
}

func unknownParameter(procedure, name string, parameters []parameter) error {
	var names []string
	for _, parameter := range parameters {
		names = append(names, parameter.name)
	}
	return fmt.Errorf("%s has no %q; the nearest is %q", procedure, name, words.Nearest(name, names))
}

func onText(apply func(c *Call, text string) error) effect {
	return func(c *Call, argument sqlparse.Argument) error {
		if argument.Text == nil {
			return errors.New("it must be a string, a number, or true or false")
		}
		return apply(c, *argument.Text)
	}
}

// onFlag does nothing for false.
func onFlag(apply func(*Call) error) effect {
	return onText(func(c *Call, text string) error {
		isOn, err := policy.ParseFlag(text)
		if !isOn {
			return err
		}
		return apply(c)
	})
}

func onTime(apply func(*Call, time.Time) error) effect {
	return func(c *Call, argument sqlparse.Argument) error {
		if argument.Time != nil {
			return apply(c, *argument.Time)
		}
		if argument.Text != nil {
			if moment, isTime := expr.ParseTime(strings.TrimSpace(*argument.Text)); isTime {
				return apply(c, moment)
			}
		}
		return errors.New("it must be a time, such as TIMESTAMP '2026-01-31 00:00:00'")
	}
}

// onOptions takes a map, whose keys are parameters in their turn.
func onOptions(options ...parameter) effect {
	return func(c *Call, argument sqlparse.Argument) error {
		if argument.Items == nil || len(argument.Items)%2 != 0 {
			return errors.New("it must be map('key', 'value', ...), with a value for each key")
		}
		var list []sqlparse.Argument
		for pair := range slices.Chunk(argument.Items, 2) {
			if pair[0] == "" {
				return errors.New("a key is empty")
			}
			list = append(list, sqlparse.Argument{Name: pair[0], Text: &pair[1]})
		}
		_, err := c.bind(options, list)
		return err
	}
}

func sets(key string) effect {
	return onText(func(c *Call, text string) error { return c.set(key, text) })
}

// readLater is for a text that the procedure's finish looks at.
var readLater = onText(func(*Call, string) error { return nil })

func onlyTunesSpark(c *Call, argument sqlparse.Argument) error {
	c.note("%s only tunes Spark, and is ignored", argument.Name)
	return nil
}

func lacked(remedy string) effect {
	return func(*Call, sqlparse.Argument) error {
		return fault.New(fault.Usage, "Serac does not take this").WithRemedy("%s", remedy)
	}
}

// only takes the one value that says what Serac does in any case.
func only(value, remedy string) effect {
	return onText(func(_ *Call, text string) error {
		if strings.EqualFold(strings.TrimSpace(text), value) {
			return nil
		}
		return fault.New(fault.Usage, "Serac takes only %q", value).WithRemedy("%s", remedy)
	})
}
