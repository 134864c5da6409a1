package guard

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// seal encrypts one method's page tokens, since a token may name an item that its holder may not see.
type seal struct {
	cipher cipher.AEAD
	method []byte
}

func (c *call) tokenSeal() (seal, error) {
	secret, err := c.Store.SharedKey(c.ctx, "page-tokens")
	if err != nil {
		return seal{}, err
	}
	key := sha256.Sum256([]byte(secret))
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return seal{}, err
	}
	sealing, err := cipher.NewGCMWithRandomNonce(block)
	return seal{cipher: sealing, method: []byte(c.method)}, err
}

func (s seal) close(token string) string {
	if token == "" {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(s.cipher.Seal(nil, nil, []byte(token), s.method))
}

func (s seal) open(sealed string) (string, error) {
	if sealed == "" {
		return "", nil
	}
	token, err := base64.RawURLEncoding.DecodeString(sealed)
	if err == nil {
		token, err = s.cipher.Open(nil, nil, token, s.method)
	}
	if err != nil {
		return "", fault.New(fault.Usage, "the page token is not valid").WithRemedy("Pass the next_page_token of the page before.")
	}
	return string(token), nil
}
