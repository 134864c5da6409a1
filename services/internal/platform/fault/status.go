package fault

import (
	"context"
	"errors"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/protoadapt"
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

// reasonDomain is the scope in which a Reason has its meaning.
const reasonDomain = "serac"

// ToStatus turns an error into a gRPC status error. The remedy travels as a Help detail, and the reason as an ErrorInfo.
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
	result := status.New(ClassOf(err).code(), Message(err))
	attach := func(detail protoadapt.MessageV1) {
		if detailed, detailErr := result.WithDetails(detail); detailErr == nil {
			result = detailed
		}
	}
	if remedy := RemedyOf(err); remedy != "" {
		attach(&errdetails.Help{Links: []*errdetails.Help_Link{{Description: remedy}}})
	}
	if reason := ReasonOf(err); reason != "" {
		attach(&errdetails.ErrorInfo{Reason: string(reason), Domain: reasonDomain})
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
		if info, ok := detail.(*errdetails.ErrorInfo); ok && info.GetDomain() == reasonDomain {
			result.reason = Reason(info.GetReason())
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
