// Package redact takes secrets out of text on its way to a log, a trace or another program. Catalogs, databases and
// their drivers quote what they were sent, so no error can be trusted to hold none. For readers who may not see a
// table's rows, it takes data values out too.
package redact

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const mask = "[redacted]"

// minLength spares words such as "serac" and "admin": masking those wherever they occur would garble every message,
// and give the password away by its gaps.
const minLength = 6

// shapes find secrets that no configuration holds, such as those that a catalog hands out. Each keeps its first and second group.
var shapes = []struct {
	// hints holds characters of which every match has one. Most text has none, and is spared the search.
	hints   string
	pattern *regexp.Regexp
}{
	{"@", regexp.MustCompile(`(://[^\s/:@]*:)[^\s/]+(@)`)},
	{"B", regexp.MustCompile(`(\b(?:Bearer|Basic) )[\w.~+/=-]{16,}()`)},
	{`="`, regexp.MustCompile(`(?i)((?:access_token|refresh_token|client_secret|password|secret-access-key|session-token|` +
		`x-amz-security-token|x-amz-signature|oauth2\.token|adls\.token|adls\.account-key|;AccountKey|(?:[?&]|u0026)sig)(?:=|\\?": ?\\?"))[^\s"\\&]+()`)},
}

// Redactor knows the secrets of one configuration. A nil one knows only their shapes.
type Redactor struct {
	known *strings.Replacer
}

// New returns a redactor of the secrets, as they are and as URLs, JSON, Go and base64 spell them.
func New(secrets []string) *Redactor {
	var spellings []string
	for _, secret := range secrets {
		if len(secret) < minLength {
			continue
		}
		inJSON, _ := json.Marshal(secret) // Every string has a JSON form.
		inGo := strconv.Quote(secret)
		spellings = append(spellings, secret, url.QueryEscape(secret), url.PathEscape(secret),
			string(inJSON[1:len(inJSON)-1]), inGo[1:len(inGo)-1], base64.StdEncoding.EncodeToString([]byte(secret)))
	}
	// The longest goes first, since one secret may begin with another.
	slices.SortFunc(spellings, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var pairs []string
	for _, spelling := range slices.Compact(spellings) {
		pairs = append(pairs, spelling, mask)
	}
	return &Redactor{known: strings.NewReplacer(pairs...)}
}

// String returns the text with a mask in place of each secret.
func (r *Redactor) String(text string) string {
	if r != nil {
		text = r.known.Replace(text)
	}
	for _, shape := range shapes {
		if strings.ContainsAny(text, shape.hints) {
			text = shape.pattern.ReplaceAllString(text, "${1}"+mask+"${2}")
		}
	}
	return text
}

// Error returns err itself if it holds no secret, and otherwise one of the same class.
func (r *Redactor) Error(err error) error {
	if err == nil {
		return nil
	}
	message, remedy := r.String(err.Error()), r.String(fault.RemedyOf(err))
	if message == err.Error() && remedy == fault.RemedyOf(err) {
		return err
	}
	return fault.New(fault.ClassOf(err), "%s", message).WithRemedy("%s", remedy).WithReason(fault.ReasonOf(err))
}
