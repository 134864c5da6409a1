package shell

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/serac-lakehouse/serac/gen/openapi"
	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/gateway"
)

// Serve answers HTTP on the listener until Close, for a server that has been prepared. /healthz follows its gRPC
// health, and the public server's API is under /v1/.
func (o *Observer) Serve(listener net.Listener, server *Server) error {
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(o.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}))
	routes.HandleFunc("GET /healthz", func(response http.ResponseWriter, request *http.Request) {
		if !server.Serving(request.Context()) {
			http.Error(response, "draining", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(response, "ok")
	})
	gate := server.gate
	if gate.public {
		if err := o.addAPI(routes, server); err != nil {
			return err
		}
	}
	web := &http.Server{
		Handler: gate.screen(routes, isLoopback(listener)), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(gate.log.Handler(), slog.LevelInfo),
	}
	if gate.keyring != nil {
		listener = tls.NewListener(listener, gate.keyring.Server("h2", "http/1.1"))
	}
	o.stops = append(o.stops, func(context.Context) error { return web.Close() })
	go func() {
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			gate.log.Error("HTTP is no longer served", "error", err)
		}
	}()
	return nil
}

func (o *Observer) addAPI(routes *http.ServeMux, server *Server) error {
	conn, err := server.ConnectPlain()
	if err != nil {
		return err
	}
	o.stops = append(o.stops, func(context.Context) error { return conn.Close() })
	api, err := gateway.New(delegate{conn})
	events := server.gate.admitHTTP(gateway.NewEvents(delegate{conn}))
	api, pages := server.gate.admitHTTP(api), http.NotFoundHandler()
	if server.pages != nil {
		pages = server.pages(api)
	}
	routes.Handle("/v1/", eventsOr(events, api))
	routes.Handle("/", eventsOr(events, pages))
	routes.HandleFunc("GET /openapi.json", func(response http.ResponseWriter, _ *http.Request) {
		response.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(response, openapi.Document)
	})
	return err
}

// eventsOr picks out engines' events, whose paths the engines chose.
func eventsOr(events, others http.Handler) http.Handler {
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if gateway.IsEvent(request) {
			events.ServeHTTP(response, request)
		} else {
			others.ServeHTTP(response, request)
		}
	})
}

func (g *gate) admitHTTP(next http.Handler) http.Handler {
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		proof := auth.Proof{Authorization: request.Header.Values("Authorization"), TLS: request.TLS}
		principal, err := g.authenticate(request.Context(), proof, request.RemoteAddr)
		if err != nil {
			gateway.WriteError(response, err)
			return
		}
		next.ServeHTTP(response, request.WithContext(auth.With(request.Context(), principal)))
	})
}

// screen turns away what a browser sends for another site's page, which would act as the browser's user.
func (g *gate) screen(next http.Handler, onLoopback bool) http.Handler {
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		response.Header().Set("X-Content-Type-Options", "nosniff")
		err := g.checkOrigin(request)
		if err == nil && onLoopback {
			err = g.checkHost(request.Host)
		}
		if err != nil {
			gateway.WriteError(response, err)
			return
		}
		next.ServeHTTP(response, request)
	})
}

func (g *gate) checkOrigin(request *http.Request) error {
	for _, origin := range request.Header.Values("Origin") {
		page, err := url.Parse(origin)
		if err != nil || page.Host == "" || !strings.EqualFold(page.Host, request.Host) && !g.allowsHost(page.Host) {
			return fault.New(fault.Denied, "a page of %.100q may not call this server", origin).WithRemedy("Call it from a program, and not from a browser.")
		}
	}
	return nil
}
