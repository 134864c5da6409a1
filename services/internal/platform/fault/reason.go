package fault

import "errors"

// Reason tells apart errors of one status that a program must handle differently. Each is part of the API, and
// docs/api.md lists them.
type Reason string

const (
	// TableBusy means that another run holds the table, so the request may be repeated once that has ended.
	TableBusy Reason = "TABLE_BUSY"
	// TablePaused means that a pause covers the table, until a person lifts it.
	TablePaused Reason = "TABLE_PAUSED"
)

// WithReason returns the error with a reason.
func (e *Error) WithReason(reason Reason) *Error {
	result := *e
	result.reason = reason
	return &result
}

// ReasonOf returns the reason that goes with the error's class, or "". An error that is classed anew loses its reason.
func ReasonOf(err error) Reason {
	if classed, ok := errors.AsType[*Error](err); ok {
		return classed.reason
	}
	return ""
}
