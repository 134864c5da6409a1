// Package fault classes errors by what their caller should do next, and carries a remedy to the user.
// It imports nothing else of Serac's.
package fault

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
)

// Class says what to do about an error.
type Class int

const (
	// Failed is the class of any error that has no other: trying again will not help.
	Failed Class = iota
	// Usage is a bad argument or configuration.
	Usage
	// NotFound is a table, run or task that does not exist.
	NotFound
	// Transient may pass: retry after a pause.
	Transient
	// Stale means that the table has moved on since the plan: plan again.
	Stale
	// Unsupported is something that Serac cannot fully interpret, and so leaves alone.
	Unsupported
	// Unsafe means that going on could lose or change rows: stop and set the table aside.
	Unsafe
	// Unauthenticated is a caller who has not proved who they are.
	Unauthenticated
	// Denied is a known caller who lacks the role.
	Denied
)

// Error is an error with a class and, where one is known, a remedy.
type Error struct {
	class  Class
	cause  error
	remedy string
	reason Reason
}

// New formats an error of the given class. It supports %w.
func New(class Class, format string, args ...any) *Error {
	return &Error{class: class, cause: fmt.Errorf(format, args...)}
}

// WithRemedy returns the error with a sentence that tells the user what to do.
func (e *Error) WithRemedy(format string, args ...any) *Error {
	return &Error{class: e.class, cause: e.cause, remedy: valid(fmt.Sprintf(format, args...)), reason: e.reason}
}

func (e *Error) Error() string { return e.cause.Error() }

func (e *Error) Unwrap() error { return e.cause }

// ClassOf returns the outermost class in the error's chain.
func ClassOf(err error) Class {
	if classed, ok := errors.AsType[*Error](err); ok {
		return classed.class
	}
	return Failed
}

// Is reports whether err is not nil and has the class.
func Is(err error, class Class) bool {
	return err != nil && ClassOf(err) == class
}

// RemedyOf returns the outermost remedy in the error's chain, or "".
func RemedyOf(err error) string {
	for {
		classed, ok := errors.AsType[*Error](err)
		if !ok {
			return ""
		}
		if classed.remedy != "" {
			return classed.remedy
		}
		err = classed.cause
	}
}

// Message returns an error's text as valid UTF-8, which protobuf insists on and a corrupt file may not give.
func Message(err error) string { return valid(err.Error()) }

func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// Guard turns a panic into an error, so that one table that trips a bug does not take down the work on all others.
func Guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = New(Failed, "internal error: %v", cause).WithRemedy("Please report this, with the stack:\n%s", debug.Stack())
		}
	}()
	return work()
}
