package gke

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"golang.org/x/oauth2/jwt"
	"google.golang.org/api/googleapi"

	"davit.dev/davit/internal/provider"
)

const (
	scopePrefix   = "https://www.googleapis.com/auth/"
	scopePlatform = scopePrefix + "cloud-platform"
	// Without this scope, RBAC sees a number in place of the address.
	scopeEmail = scopePrefix + "userinfo.email"
	// givenTokenLife is how long kubectl may keep a token from the environment, whose expiry is not known.
	givenTokenLife = 5 * time.Minute
)

// serviceKey is all that is read of a ProviderConfig's credentials. Google's own reader also obeys token_uri and
// credential_source, with which the author of a Secret could name an endpoint, a file or a program.
type serviceKey struct {
	Type    string `json:"type"`
	Project string `json:"project_id"`
	Email   string `json:"client_email"`
	ID      string `json:"private_key_id"`
	Private string `json:"private_key"`
}

// signIn mints access tokens, and renews them before they expire.
type signIn struct {
	key    serviceKey
	client *http.Client

	mu     sync.Mutex
	source oauth2.TokenSource
}

func newSignIn(scope provider.Scope) (*signIn, error) {
	if config := scope.Config; config.Account != "" || config.Profile != "" || config.AssumeRole != "" {
		return nil, errors.New("account, profile and assumeRole are for AWS; give Google Cloud a ProviderConfig of its own, with project and credentials")
	}
	s := &signIn{client: &http.Client{Transport: newRetrier()}}
	if scope.Credentials == "" {
		return s, nil
	}
	if json.Unmarshal([]byte(scope.Credentials), &s.key) != nil || s.key.Type != "service_account" || s.key.Email == "" || s.key.Private == "" {
		return nil, errors.New("the ProviderConfig's credentials are not the JSON key of a service account; give one, or leave credentials out to use the application default credentials")
	}
	return s, nil
}

// tokenURL follows gcloud's setting for private endpoints.
func tokenURL() string { return cmp.Or(os.Getenv("CLOUDSDK_AUTH_TOKEN_HOST"), google.JWTTokenURL) }

func (s *signIn) find() (oauth2.TokenSource, error) {
	// The source outlives any one call.
	ctx := context.WithValue(context.Background(), oauth2.HTTPClient, s.client)
	if s.key.Email != "" {
		config := jwt.Config{Email: s.key.Email, PrivateKey: []byte(s.key.Private), PrivateKeyID: s.key.ID, Scopes: []string{scopePlatform, scopeEmail}, TokenURL: tokenURL()}
		return config.TokenSource(ctx), nil
	}
	if token := cmp.Or(os.Getenv("GOOGLE_OAUTH_ACCESS_TOKEN"), os.Getenv("CLOUDSDK_AUTH_ACCESS_TOKEN")); token != "" {
		return oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token}), nil
	}
	found, err := google.FindDefaultCredentials(ctx, scopePlatform, scopeEmail)
	if err != nil {
		if strings.Contains(err.Error(), "could not find default credentials") {
			err = errors.New("none were found; run gcloud auth application-default login, set GOOGLE_APPLICATION_CREDENTIALS, or name a ProviderConfig")
		}
		return nil, err
	}
	return found.TokenSource, nil
}

func (s *signIn) token() (token *oauth2.Token, err error) {
	s.mu.Lock()
	if s.source == nil {
		s.source, err = s.find()
	}
	source := s.source
	s.mu.Unlock()
	if err == nil {
		token, err = source.Token()
	}
	if err != nil {
		return nil, &explained{"getting Google Cloud credentials: " + strings.Join(strings.Fields(err.Error()), " "), err}
	}
	return token, nil
}

func (s *signIn) accessToken(context.Context) (string, error) {
	token, err := s.token()
	if err != nil {
		return "", err
	}
	return token.AccessToken, nil
}

// identity says whom the tokens stand for. A key names its account; any other token has to be looked up.
func (s *signIn) identity(ctx context.Context) (string, error) {
	token, err := s.accessToken(ctx)
	if err != nil || s.key.Email != "" {
		return s.key.Email, err
	}
	// The token goes in the body, since errors quote the URL.
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, tokenURL()+"info", strings.NewReader(url.Values{"access_token": {token}}.Encode()))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := s.client.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusBadRequest {
		return "", &googleapi.Error{Code: http.StatusUnauthorized}
	}
	if err := googleapi.CheckResponse(response); err != nil {
		return "", err
	}
	var info struct{ Email, Sub, Azp string }
	if err := json.NewDecoder(response.Body).Decode(&info); err != nil {
		return "", fmt.Errorf("reading whom the Google Cloud token stands for: %w", err)
	}
	return cmp.Or(info.Email, info.Sub, info.Azp), nil
}

// Token mints a bearer token, which every GKE cluster accepts, from the caller's usual credentials.
func Token(_ context.Context, scope provider.Scope, _ string) (token string, expires time.Time, err error) {
	s, err := newSignIn(scope)
	if err != nil {
		return "", expires, err
	}
	minted, err := s.token()
	if err != nil {
		return "", expires, err
	}
	if minted.Expiry.IsZero() {
		return minted.AccessToken, time.Now().Add(givenTokenLife), nil
	}
	return minted.AccessToken, minted.Expiry, nil
}
