package command

import (
	"context"
	"errors"
	"slices"
	"strings"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const (
	exitOther       = 1
	exitUsage       = 2
	exitTableFailed = 3
)

// tableError marks what went wrong with one table, and so left the others alone.
type tableError struct{ error }

func (e tableError) Unwrap() error { return e.error }

func tableFailed(table string, problem *seracv1.Problem) error {
	return tableError{problemError(table, problem)}
}

func catalogsFailed(problems []*seracv1.CatalogProblem) (errs []error) {
	for _, problem := range problems {
		errs = append(errs, problemError("catalog "+problem.GetCatalog(), problem.GetProblem()))
	}
	return errs
}

func problemError(subject string, problem *seracv1.Problem) error {
	message := problem.GetMessage()
	if !strings.HasPrefix(message, subject+":") && !strings.HasPrefix(message, subject+" ") {
		message = subject + ": " + message
	}
	return fault.New(fault.Failed, "%s", message).WithRemedy("%s", problem.GetRemedy())
}

// report prints each error that a command ended with, and returns the exit code of the most specific.
func (a *app) report(err error) (exitCode int) {
	for _, failure := range split(err) {
		failure = fault.FromStatus(failure)
		if errors.Is(failure, context.Canceled) {
			failure = errors.New("interrupted")
		}
		a.stderr.write(a.stderr.Error(failure.Error(), fault.RemedyOf(failure)))
		exitCode = max(exitCode, exitCodeOf(failure))
	}
	return exitCode
}

func exitCodeOf(err error) int {
	if _, isTables := errors.AsType[tableError](err); isTables {
		return exitTableFailed
	}
	if fault.Is(err, fault.Usage) || fault.Is(err, fault.NotFound) {
		return exitUsage
	}
	return exitOther
}

// split undoes errors.Join.
func split(err error) (errs []error) {
	joined, isJoined := err.(interface{ Unwrap() []error })
	if !isJoined {
		return slices.DeleteFunc([]error{err}, func(err error) bool { return err == nil })
	}
	for _, part := range joined.Unwrap() {
		errs = append(errs, split(part)...)
	}
	return errs
}
