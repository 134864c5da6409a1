// Package console serves the web console: a page of ES modules, and the sessions that they sign in with.
// It reads nothing itself. The page calls the public API, and each call carries its user's own token.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/serac-lakehouse/serac/services/internal/platform/config"
)

//go:embed assets
var assets embed.FS

// contentPolicy leaves the page no way to turn text into markup or code, or to reach another origin.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// sections are the first segments of the paths that the page routes itself.
var sections = []string{"tables", "runs", "approvals", "trash", "policies", "controls", "executors", "audit", "sign-in"}

// New returns the handler of every path that the API leaves free. api authenticates and serves /v1/.
func New(api http.Handler, access config.Access, log *slog.Logger) http.Handler {
	routes := http.NewServeMux()
	page := asset("assets/index.html")
	routes.Handle("GET /{$}", page)
	for _, section := range sections {
		routes.Handle("GET /"+section, page)
		routes.Handle("GET /"+section+"/", page)
	}
	_ = fs.WalkDir(assets, ".", func(name string, entry fs.DirEntry, _ error) error { // An embedded walk cannot fail.
		if !entry.IsDir() {
			routes.Handle("GET /"+name, asset(name))
		}
		return nil
	})
	sessions := &sessions{api: api, required: access.Required(), provider: newProvider(access, log)}
	sessions.addTo(routes)
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		response.Header().Set("Content-Security-Policy", contentPolicy)
		response.Header().Set("Referrer-Policy", "same-origin")
		response.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
		response.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		routes.ServeHTTP(response, request)
	})
}

// asset has browsers ask each time whether the file has changed, so that an upgrade never mixes two versions.
func asset(name string) http.Handler {
	load := sync.OnceValues(func() ([]byte, string) {
		content, _ := assets.ReadFile(name) // It is embedded.
		return content, fmt.Sprintf(`"%x"`, sha256.Sum256(content))
	})
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		content, tag := load()
		response.Header().Set("Cache-Control", "no-cache")
		response.Header().Set("ETag", tag)
		http.ServeContent(response, request, name, time.Time{}, bytes.NewReader(content))
	})
}
