package console

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const (
	keyHeader = "Serac-Console-Key"
	// A browser keeps 4,096 bytes in a cookie, and a token that lists many groups is longer.
	cookieBytes, maxCookies = 3800, 4
)

// jar keeps secrets in HttpOnly cookies, sealed with a key that the page makes and sends in a header.
// So no replica stores anything, a script cannot read a token, and another site cannot use one. Nor can a server
// on another port of the same host, to which browsers do send the cookies.
type jar struct {
	response http.ResponseWriter
	request  *http.Request
	cipher   cipher.AEAD
}

func openJar(response http.ResponseWriter, request *http.Request) (jar, error) {
	key, err := hex.DecodeString(request.Header.Get(keyHeader))
	if err != nil || len(key) != 32 {
		return jar{}, fault.New(fault.Denied, "only the console's own page may call %.200s", request.URL.EscapedPath()).
			WithRemedy("Programs call /v1/, with the header Authorization: Bearer TOKEN.")
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return jar{}, err
	}
	sealer, err := cipher.NewGCMWithRandomNonce(block)
	return jar{response: response, request: request, cipher: sealer}, err
}

func (j jar) put(name string, value any, life time.Duration) error {
	plain, err := json.Marshal(value)
	if err != nil {
		return err
	}
	sealed := base64.RawURLEncoding.EncodeToString(j.cipher.Seal(nil, nil, plain, []byte(name)))
	if len(sealed) > cookieBytes*maxCookies {
		return fault.New(fault.Usage, "the token is too long for a browser's cookies").WithRemedy("Have the issuer put fewer claims in it.")
	}
	j.write(name, sealed, life)
	return nil
}

// get reports whether the cookies hold a value that this key sealed.
func (j jar) get(name string, value any) bool {
	var text strings.Builder
	for part := range maxCookies {
		if cookie, err := j.request.Cookie(j.cookieName(name, part)); err == nil {
			text.WriteString(cookie.Value)
		}
	}
	sealed, err := base64.RawURLEncoding.DecodeString(text.String())
	if err != nil {
		return false
	}
	plain, err := j.cipher.Open(nil, nil, sealed, []byte(name))
	return err == nil && json.Unmarshal(plain, value) == nil
}

func (j jar) forget(name string) { j.write(name, "", 0) }

// write spreads the text over as many cookies as it needs, and removes the rest.
func (j jar) write(name, text string, life time.Duration) {
	for part := range maxCookies {
		length := min(len(text), cookieBytes)
		cookie := &http.Cookie{
			Name: j.cookieName(name, part), Value: text[:length], Path: "/console/", MaxAge: int(life.Seconds()),
			HttpOnly: true, SameSite: http.SameSiteStrictMode,
			// Behind a proxy that ends TLS, only the page knows its scheme.
			Secure: j.request.TLS != nil || strings.HasPrefix(j.request.Header.Get("Origin"), "https:"),
		}
		if text = text[length:]; length == 0 {
			cookie.MaxAge = -1
		}
		http.SetCookie(j.response, cookie)
	}
}

// cookieName has the port, or two servers on one host would sign each other's users out.
func (j jar) cookieName(name string, part int) string {
	return fmt.Sprintf("serac%s-%s-%d", (&url.URL{Host: j.request.Host}).Port(), name, part)
}
