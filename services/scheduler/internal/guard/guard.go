// Package guard stands between callers and the scheduler's services. Every call passes one table of rules, which
// says who may make it, what goes on the audit trail, and what of the answer the caller sees.
package guard

import (
	"context"
	"log/slog"
	"path"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/redact"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// Guard is a grpc.ServiceRegistrar that guards whatever is registered through it.
type Guard struct {
	Server grpc.ServiceRegistrar
	Store  *store.Store
	// Secrets are kept off the audit trail, from which nothing can be removed.
	Secrets *redact.Redactor
	Now     func() time.Time
	Log     *slog.Logger
}

// RegisterService puts the guard inside the server's own interceptors, so that the caller is known by then.
func (g Guard) RegisterService(service *grpc.ServiceDesc, implementation any) {
	guarded := *service
	guarded.Methods, guarded.Streams = slices.Clone(service.Methods), slices.Clone(service.Streams)
	for i, method := range service.Methods {
		guarded.Methods[i].Handler = g.unary("/"+service.ServiceName+"/"+method.MethodName, method.Handler)
	}
	for i, stream := range service.Streams {
		guarded.Streams[i].Handler = g.streaming("/"+service.ServiceName+"/"+stream.StreamName, stream)
	}
	g.Server.RegisterService(&guarded, implementation)
}

func (g Guard) unary(method string, serve grpc.MethodHandler) grpc.MethodHandler {
	return func(server any, ctx context.Context, decode func(any) error, outer grpc.UnaryServerInterceptor) (any, error) {
		return serve(server, ctx, decode, func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			guarded := func(ctx context.Context, request any) (any, error) {
				return g.begin(ctx, method).answer(request.(proto.Message), func(request proto.Message) (proto.Message, error) {
					response, err := handle(ctx, request)
					if err != nil {
						return nil, err
					}
					return response.(proto.Message), nil
				})
			}
			if outer == nil {
				return guarded(ctx, request)
			}
			return outer(ctx, request, info, guarded)
		})
	}
}

func (g Guard) streaming(method string, stream grpc.StreamDesc) grpc.StreamHandler {
	return func(server any, raw grpc.ServerStream) error {
		guarded := &guardedStream{ServerStream: raw, call: g.begin(raw.Context(), method)}
		// The generated handler of a call with one request reads it before it does anything else.
		if guarded.awaitsRequest = !stream.ClientStreams; stream.ClientStreams {
			if err := guarded.call.admit(nil); err != nil {
				return err
			}
		}
		err := stream.Handler(server, guarded)
		if guarded.awaitsRequest {
			return err
		}
		return guarded.call.redactError(err)
	}
}

type guardedStream struct {
	grpc.ServerStream
	call          *call
	awaitsRequest bool
}

func (s *guardedStream) RecvMsg(request any) error {
	err := s.ServerStream.RecvMsg(request)
	if err == nil && s.awaitsRequest {
		err = s.call.admit(request.(proto.Message))
		s.awaitsRequest = err != nil
	}
	if err == nil {
		s.call.screenScans(request)
	}
	return err
}

func (s *guardedStream) SendMsg(response any) error {
	message := response.(proto.Message)
	if shows := s.call.rule.shows; shows != nil && !shows(s.call, message) {
		return nil
	}
	message, err := s.call.present(message)
	if err != nil {
		return err
	}
	return s.ServerStream.SendMsg(message)
}

// call is one RPC on its way through the guard.
type call struct {
	Guard
	caller
	ctx     context.Context
	state   store.Reader
	method  string
	rule    rule
	targets []target
	scans   screening
}

type handler func(request proto.Message) (proto.Message, error)

func (g Guard) begin(ctx context.Context, method string) *call {
	return &call{Guard: g, caller: caller{auth.From(ctx)}, ctx: ctx, state: g.Store.Read(ctx), method: method, rule: rules[method]}
}

func (c *call) action() string { return path.Base(c.method) }

func (c *call) answer(request proto.Message, handle handler) (response proto.Message, err error) {
	if err := c.admit(request); err != nil {
		return nil, err
	}
	if err := checkMatch(request); err != nil {
		return nil, err
	}
	c.screenScans(request)
	switch {
	case c.rule.changes && !isDryRun(request):
		response, err = c.recorded(request, handle)
	case c.rule.lists != nil && !c.May(c.rule.role, wholeLake):
		response, err = c.rule.lists(c, request, handle)
	default:
		response, err = handle(request)
	}
	if err != nil {
		return nil, c.redactError(err)
	}
	return c.present(response)
}

func (c *call) present(response proto.Message) (proto.Message, error) {
	c.explainScans(response)
	return c.redact(response)
}

// admit fails unless the caller may make the call. Its refusal says nothing that the caller could not have known.
func (c *call) admit(request proto.Message) (err error) {
	role := c.rule.role
	switch {
	case c.Name == "":
		return fault.New(fault.Unauthenticated, "the caller is not known")
	case role == "":
		return c.deny(request, target{}, fault.New(fault.Denied, "no rule lets anyone call %s", c.action()))
	case role == anyone:
		return nil
	case c.rule.targets == nil && len(c.scopes(role)) == 0:
		return c.deny(request, target{}, c.lacks(role, "", ""))
	case c.rule.targets == nil:
		return nil
	}
	if c.targets, err = c.rule.targets(c, request); err != nil {
		return err
	}
	if len(c.targets) == 0 && len(c.scopes(role)) == 0 {
		return c.deny(request, target{}, c.lacks(role, "", ""))
	}
	for _, target := range c.targets {
		isAdmin := c.May(auth.Admin, target.scope)
		if target.adminOnly != "" && !isAdmin {
			return c.deny(request, target, c.lacks(auth.Admin, target.asked, target.adminOnly))
		}
		if !c.May(role, target.scope) {
			return c.deny(request, target, c.lacks(role, target.asked, ""))
		}
		if target.adminOnlyNow == nil || isAdmin {
			continue
		}
		if why, err := target.adminOnlyNow(); err != nil {
			return err
		} else if why != "" {
			return c.deny(request, target, c.lacks(auth.Admin, target.asked, why))
		}
	}
	return nil
}

func (c *call) lacks(role auth.Role, over, why string) error {
	if over != "" {
		over = " over " + clip(over)
	}
	if why != "" {
		why = ", since " + why
	}
	return fault.New(fault.Denied, "%s may not call %s: it needs the %s role%s%s", c.Name, c.action(), role, over, why).
		WithRemedy("Ask someone who has that role, or have it granted under auth in the server's configuration.")
}

// checkMatch refuses a match that is not valid, which would silently select nothing.
func checkMatch(request proto.Message) error {
	if matching, hasMatch := request.(interface{ GetMatch() string }); hasMatch {
		return policy.CheckMatch(matching.GetMatch())
	}
	return nil
}

func isDryRun(request proto.Message) bool {
	rehearsal, can := request.(interface{ GetDryRun() bool })
	return can && rehearsal.GetDryRun()
}
