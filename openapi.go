// Package serac holds the description of Serac's JSON API. The Go client is pkg/client.
package serac

import _ "embed"

// OpenAPI is the document that a server gives at /openapi.json. It is embedded here because generating empties gen/.
//
//go:embed gen/openapi/serac.swagger.json
var OpenAPI string
