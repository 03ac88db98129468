package google

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"net/url"
	"strings"
)

// Token returns an access token of the caller with that address. Every caller may make every call, but
// inside a cluster only Admin and the accounts of NewKey have rights without a binding.
func Token(email string) string {
	return tokenPrefix + base64.RawURLEncoding.EncodeToString([]byte(email))
}

// callerOf returns "" for a token that is not the simulator's.
func callerOf(token string) string {
	encoded, ours := strings.CutPrefix(token, tokenPrefix)
	email, err := base64.RawURLEncoding.DecodeString(encoded)
	if !ours || err != nil {
		return ""
	}
	return string(email)
}

// NewKey returns the JSON key of a service account that administers the project. Reset keeps it.
func (c *Cloud) NewKey(name, project string) (string, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return "", err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	email := name + "@" + project + accountDomain
	c.timeline.Write(func() { c.keys[email] = &key.PublicKey })
	return string(encode(map[string]string{
		"type": "service_account", "project_id": project, "client_email": email, "private_key_id": newEtag(),
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})),
	})), err
}

func (c *Cloud) routeTokens() {
	c.route("POST oauth2/tokeninfo", named("tokeninfo"), func(in call) (any, *fault) {
		form, _ := url.ParseQuery(string(in.body))
		email := callerOf(form.Get("access_token"))
		if email == "" {
			return nil, invalid("Invalid Value")
		}
		return map[string]string{"email": email, "expires_in": "3599"}, nil
	})
	c.route("POST oauth2/token", named("token"), func(in call) (any, *fault) {
		form, _ := url.ParseQuery(string(in.body))
		email := c.signer(form.Get("assertion"))
		if email == "" {
			return nil, invalid("invalid_grant: Invalid JWT Signature.")
		}
		return map[string]any{"access_token": Token(email), "token_type": "Bearer", "expires_in": 3599}, nil
	})
}

// signer returns the service account whose key signed the assertion, or "".
func (c *Cloud) signer(assertion string) string {
	parts := strings.Split(assertion, ".")
	if len(parts) != 3 {
		return ""
	}
	// What does not decode fails the checks below.
	claims, _ := base64.RawURLEncoding.DecodeString(parts[1])
	signature, _ := base64.RawURLEncoding.DecodeString(parts[2])
	var signed struct{ Iss string }
	digest := sha256.Sum256([]byte(parts[0] + "." + parts[1]))
	if json.Unmarshal(claims, &signed) != nil || c.keys[signed.Iss] == nil || rsa.VerifyPKCS1v15(c.keys[signed.Iss], crypto.SHA256, digest[:], signature) != nil {
		return ""
	}
	return signed.Iss
}
