package fault

import (
	"context"
	"errors"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func (c Class) code() codes.Code {
	switch c {
	case Usage:
		return codes.InvalidArgument
	case NotFound:
		return codes.NotFound
	case Transient:
		return codes.Unavailable
	case Stale:
		return codes.Aborted
	case Unsupported:
		return codes.Unimplemented
	case Unsafe:
		return codes.FailedPrecondition
	case Unauthenticated:
		return codes.Unauthenticated
	case Denied:
		return codes.PermissionDenied
	default:
		return codes.Unknown
	}
}

// ToStatus turns an error into a gRPC status error. The remedy travels as a Help detail.
func ToStatus(err error) error {
	if err == nil {
		return nil
	}
	if _, classed := errors.AsType[*Error](err); !classed {
		if _, isStatus := status.FromError(err); isStatus {
			return err
		}
		return status.FromContextError(err).Err()
	}
	result := status.New(ClassOf(err).code(), err.Error())
	if remedy := RemedyOf(err); remedy != "" {
		help := &errdetails.Help{Links: []*errdetails.Help_Link{{Description: remedy}}}
		if detailed, detailErr := result.WithDetails(help); detailErr == nil {
			result = detailed
		}
	}
	return result.Err()
}

// FromStatus is the inverse of ToStatus. An error that is no gRPC status is returned as it is.
func FromStatus(err error) error {
	received, isStatus := status.FromError(err)
	if err == nil || !isStatus {
		return err
	}
	if received.Code() == codes.Canceled {
		return context.Canceled
	}
	result := &Error{class: classOfCode(received.Code()), cause: errors.New(received.Message())}
	for _, detail := range received.Details() {
		if help, ok := detail.(*errdetails.Help); ok && len(help.GetLinks()) > 0 {
			result.remedy = help.GetLinks()[0].GetDescription()
		}
	}
	return result
}

func classOfCode(code codes.Code) Class {
	if code == codes.DeadlineExceeded {
		return Transient
	}
	for class := Usage; class <= Denied; class++ {
		if class.code() == code {
			return class
		}
	}
	return Failed
}
