package aks

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	azcloud "github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/provider"
)

// serverScope names the Entra application that every AKS API server accepts tokens for.
const serverScope = "6dae42f8-4368-4678-94ff-3960e28e3630/.default"

// tokenMargin is how long before its end a token is replaced.
const tokenMargin = 4 * time.Minute

// clientOptions takes the endpoints from the environment alone, so that no ProviderConfig can redirect a token.
func clientOptions() (azcore.ClientOptions, error) {
	var known azcloud.Configuration
	switch name := os.Getenv("AZURE_ENVIRONMENT"); strings.ToLower(name) {
	case "", "azurecloud", "azurepubliccloud":
		known = azcloud.AzurePublic
	case "azurechinacloud":
		known = azcloud.AzureChina
	case "azureusgovernment", "azureusgovernmentcloud":
		known = azcloud.AzureGovernment
	default:
		return azcore.ClientOptions{}, fmt.Errorf("AZURE_ENVIRONMENT is %q; use AzurePublicCloud, AzureChinaCloud or AzureUSGovernmentCloud", name)
	}
	manager := known.Services[azcloud.ResourceManager]
	manager.Endpoint = strings.TrimSuffix(cmp.Or(os.Getenv("AZURE_RESOURCE_MANAGER_ENDPOINT"), manager.Endpoint), "/")
	manager.Audience = cmp.Or(os.Getenv("AZURE_RESOURCE_MANAGER_AUDIENCE"), manager.Audience)
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 64
	return azcore.ClientOptions{
		Cloud: azcloud.Configuration{
			ActiveDirectoryAuthorityHost: cmp.Or(os.Getenv("AZURE_AUTHORITY_HOST"), known.ActiveDirectoryAuthorityHost),
			Services:                     map[azcloud.ServiceName]azcloud.ServiceConfiguration{azcloud.ResourceManager: manager},
		},
		Transport: &http.Client{Transport: transport},
		Retry:     policy.RetryOptions{MaxRetries: 5, RetryDelay: 50 * time.Millisecond, MaxRetryDelay: 30 * time.Second, TryTimeout: time.Minute},
	}, nil
}

func newCredential(scope provider.Scope, options azcore.ClientOptions) (*credential, error) {
	if config := scope.Config; config.Profile != "" || config.AssumeRole != "" {
		return nil, errors.New("the ProviderConfig has a profile or a role to assume, which only AWS has; give Azure one with subscription and credentials")
	}
	// Discovery asks the public cloud about an authority, and the operator of this process has already chosen one.
	chosen := os.Getenv("AZURE_AUTHORITY_HOST") != ""
	if scope.Credentials == "" {
		source, err := azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: chosen})
		return &credential{source: source}, err
	}
	// Only these keys are read. The forms that Azure's tools print may also name endpoints and certificate files.
	var keys struct{ TenantID, Tenant, ClientID, AppID, ClientSecret, Password string }
	err := json.Unmarshal([]byte(scope.Credentials), &keys)
	tenant, client, secret := cmp.Or(keys.TenantID, keys.Tenant), cmp.Or(keys.ClientID, keys.AppID), cmp.Or(keys.ClientSecret, keys.Password)
	if err != nil || tenant == "" || client == "" || secret == "" {
		return nil, errors.New("the ProviderConfig's credentials are not those of a service principal; write JSON with tenantId, clientId and clientSecret")
	}
	source, err := azidentity.NewClientSecretCredential(tenant, client, secret, &azidentity.ClientSecretCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: chosen})
	return &credential{source: source}, err
}

// credential keeps each token until shortly before it ends. The Azure CLI's would otherwise start a process for every request.
type credential struct {
	source azcore.TokenCredential
	// tokens holds a *heldToken for each scope.
	tokens sync.Map
}

type heldToken struct {
	cloud.Shared[azcore.AccessToken]
	mu   sync.Mutex
	last azcore.AccessToken
}

func (c *credential) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	if options.Claims != "" {
		return c.source.GetToken(ctx, options)
	}
	fresh := &heldToken{}
	fresh.Read = func(ctx context.Context) (azcore.AccessToken, error) { return c.source.GetToken(ctx, options) }
	stored, _ := c.tokens.LoadOrStore(strings.Join(options.Scopes, " "), fresh)
	held := stored.(*heldToken)
	held.mu.Lock()
	token := held.last
	held.mu.Unlock()
	if time.Until(token.ExpiresOn) > tokenMargin {
		return token, nil
	}
	// All who arrive together share one attempt, and so one failure.
	token, err := held.Get(ctx, time.Now().Add(-time.Second))
	if err != nil {
		return token, &signInError{err}
	}
	held.mu.Lock()
	defer held.mu.Unlock()
	held.last = token
	return token, nil
}

func (c *credential) token(ctx context.Context, scope string) (azcore.AccessToken, error) {
	return c.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{scope}, EnableCAE: scope != serverScope})
}

// principal is who a token stands for.
type principal struct {
	ObjectID string `json:"oid"`
	User     string `json:"upn"`
	App      string `json:"appid"`
}

// principalOf reads a token that Entra has just issued, so there is no signature to check.
func principalOf(token string) (who principal, err error) {
	_, rest, _ := strings.Cut(token, ".")
	payload, _, _ := strings.Cut(rest, ".")
	claims, err := base64.RawURLEncoding.DecodeString(payload)
	if err != nil || json.Unmarshal(claims, &who) != nil || who.ObjectID == "" {
		return who, errors.New("the token from Entra names no principal; sign in as a user, a service principal or a managed identity")
	}
	return who, nil
}

// Token mints a bearer token for the API of any AKS cluster that signs in through Entra.
func Token(ctx context.Context, scope provider.Scope, _ string) (token string, expires time.Time, err error) {
	options, err := clientOptions()
	if err != nil {
		return "", expires, err
	}
	source, err := newCredential(scope, options)
	if err != nil {
		return "", expires, err
	}
	minted, err := source.token(ctx, serverScope)
	return minted.Token, minted.ExpiresOn, err
}
