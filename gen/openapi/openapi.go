// Package openapi holds the description of Serac's JSON API. This is the one file under gen/ that is written by hand.
package openapi

import _ "embed"

// Document is what a server gives at /openapi.json.
//
//go:embed serac.swagger.json
var Document string
