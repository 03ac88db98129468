package azure

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"davit.dev/davit/test/sim/core"
)

const (
	managerAudience = "https://management.core.windows.net/"
	// serverAudience is the application that AKS's API servers take tokens for.
	serverAudience = "6dae42f8-4368-4678-94ff-3960e28e3630"
	// directoryPrefix starts the object id of everyone in the tenant but managed identities.
	directoryPrefix = "0b1ec71d"
)

var (
	encode      = base64.RawURLEncoding.EncodeToString
	tokenPrefix = encode([]byte(`{"typ":"JWT","alg":"HS256"}`)) + "."
	signingKey  = []byte(core.RandomHex(32))
)

// ObjectID is the object id of the service principal with a client id.
func ObjectID(client string) string {
	return directoryPrefix + client[min(len(directoryPrefix), len(client)):]
}

func sign(text string) string {
	mac := hmac.New(sha256.New, signingKey)
	mac.Write([]byte(text))
	return encode(mac.Sum(nil))
}

// verify returns the claims of a token that this process issued.
func verify(token string) (claims Doc, err error) {
	payload, signature, _ := strings.Cut(strings.TrimPrefix(token, tokenPrefix), ".")
	raw, err := base64.RawURLEncoding.DecodeString(payload)
	if err != nil || signature != sign(payload) || json.Unmarshal(raw, &claims) != nil || int64(claims.Int("exp")) < time.Now().Unix() {
		return nil, errors.New("the access token is invalid")
	}
	return claims, nil
}

func (c *Cloud) routes() http.Handler {
	mux := http.NewServeMux()
	open := func(pattern, operation string, answer func(*http.Request) core.Reply) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			c.control.Serve(w, core.Exchange{
				Call: core.Call{Service: "entra", Operation: operation}, Fingerprint: operation, Run: func() core.Reply { return answer(r) }, Refuse: c.refuse,
			})
		})
	}
	open("GET /metadata/endpoints", "Metadata", func(*http.Request) core.Reply {
		return reply(http.StatusOK, Doc{
			"name": "AzureSimulator", "resourceManager": c.URL() + "/", "microsoftGraphResourceId": c.URL() + "/",
			"suffixes":       Doc{"storage": "storage.invalid", "keyVaultDns": "vault.invalid"},
			"authentication": Doc{"loginEndpoint": c.URL(), "tenant": "common", "identityProvider": "AAD", "audiences": []any{managerAudience}},
		})
	})
	open("GET /{tenant}/v2.0/.well-known/openid-configuration", "Discovery", func(r *http.Request) core.Reply {
		base := c.URL() + "/" + r.PathValue("tenant")
		return reply(http.StatusOK, Doc{"issuer": base + "/v2.0", "token_endpoint": base + "/oauth2/v2.0/token", "authorization_endpoint": base + "/oauth2/v2.0/authorize"})
	})
	open("POST /{tenant}/oauth2/v2.0/token", "Token", issue)
	mux.HandleFunc("/", c.serveManager)
	return mux
}

func issue(r *http.Request) core.Reply {
	client := r.PostFormValue("client_id")
	if r.PathValue("tenant") != Tenant || r.PostFormValue("client_secret") != Secret {
		return reply(http.StatusUnauthorized, Doc{"error": "invalid_client", "error_description": "AADSTS7000215: The client secret is not valid. Trace ID: 0"})
	}
	scope, _, _ := strings.Cut(r.PostFormValue("scope"), " ")
	const life = 3599
	claims, _ := json.Marshal(Doc{
		"aud": strings.TrimSuffix(scope, "/.default"), "tid": Tenant, "appid": client, "oid": ObjectID(client), "iat": time.Now().Unix(), "exp": time.Now().Unix() + life,
	})
	payload := encode(claims)
	return reply(http.StatusOK, Doc{"token_type": "Bearer", "expires_in": life, "access_token": tokenPrefix + payload + "." + sign(payload)})
}
