package aks

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/mark"
)

const (
	kindIdentity   = "Identity"
	kindFederation = "FederatedCredential"
	// federationPath is the one credential of an identity that is Davit's.
	federationPath = "federatedIdentityCredentials/davit"
	exchange       = "api://AzureADTokenExchange"
)

// clusterIdentity is the control plane's. It exists before the cluster, so its rights on the network can too.
var clusterIdentity = engine.Key{Kind: kindIdentity, Name: "cluster"}

type managedIdentity = object[identityProperties]

type identityProperties struct {
	PrincipalID string `json:"principalId,omitempty"`
	ClientID    string `json:"clientId,omitempty"`
}

type federatedCredential = object[federationProperties]

type federationProperties struct {
	Issuer    string   `json:"issuer"`
	Subject   string   `json:"subject"`
	Audiences []string `json:"audiences"`
}

func (f federationProperties) Fields() []engine.Field {
	return []engine.Field{engine.Text("issuer", f.Issuer, engine.InPlace), engine.Text("subject", f.Subject, engine.InPlace), engine.Set("audiences", f.Audiences, engine.InPlace)}
}

func accountKey(account v1alpha1.AKSServiceAccount) engine.Key {
	return engine.Key{Kind: kindIdentity, Name: account.Namespace + "/" + account.Name}
}

func (c *cluster) identityRef(key engine.Key) ref {
	name := baseName(c.Identity)
	if key != clusterIdentity {
		name += "-" + mark.Name(key.Name, 60, illegalInName)
	}
	return c.refIn(c.group, typeIdentity, name, apiIdentity)
}

// identityOf is the zero value until the identity exists.
func (c *cluster) identityOf(key engine.Key) identityProperties {
	stored, _ := c.principals.Load(key)
	properties, _ := stored.(identityProperties)
	return properties
}

// readFederations asks each identity, since there is no list over all.
func (c *cluster) readFederations(ctx context.Context) error {
	c.federations = map[engine.Key]*federatedCredential{}
	var mu sync.Mutex
	reads, ctx := errgroup.WithContext(ctx)
	for _, identity := range c.owned {
		if key := cloud.KeyOf(identity.Tags); key != clusterIdentity {
			reads.Go(func() error {
				found, err := find[federatedCredential](ctx, c.client, ref{identity.ID, apiIdentity}.below(federationPath))
				mu.Lock()
				defer mu.Unlock()
				c.federations[key] = found
				return err
			})
		}
	}
	return reads.Wait()
}

func (c *cluster) addIdentities() {
	var wanted []engine.Key
	if c.wanted && !c.adopted() {
		wanted = append(wanted, clusterIdentity)
	}
	for _, account := range c.spec.AKS.ServiceAccounts {
		wanted = append(wanted, accountKey(account))
		c.addFederation(account)
	}
	keys := slices.Clone(wanted)
	for _, identity := range c.owned {
		if key := cloud.KeyOf(identity.Tags); !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	for _, key := range keys {
		c.addIdentity(key, slices.Contains(wanted, key))
	}
}

func (c *cluster) addIdentity(key engine.Key, wanted bool) {
	r, want := c.identityRef(key), tagged{c.WantTags()}
	resource := engine.Resource[tagged]{
		Key: key, Needs: []engine.Key{groupKey},
		Create: func() []engine.Task {
			body := func() any { return plain{Location: c.region, Tags: c.Mark(key, want.Tags)} }
			return guard(c.create("the identity", r, body), func(ctx context.Context) error {
				made, err := get[managedIdentity](ctx, c.client, r)
				if err == nil {
					c.principals.Store(key, made.Properties)
				}
				return err
			})
		},
		Update: func(engine.Live[tagged], engine.Diff) []engine.Task { return guard(c.retag(r, want.Tags)) },
		Delete: func(engine.Live[tagged]) []engine.Task { return guard(c.remove("the identity", r)) },
	}
	if wanted {
		resource.Want = &want
	}
	for _, identity := range c.owned {
		if same(identity.ID, r.id) {
			c.principals.Store(key, identity.Properties)
			resource.Live = []engine.Live[tagged]{{ID: identity.ID, Value: tagged{liveTags(want.Tags, identity.Tags)}}}
		}
	}
	engine.Add(c.Graph, resource)
}

// addFederation lets a service account's tokens stand for its identity. The credential goes with the identity.
func (c *cluster) addFederation(account v1alpha1.AKSServiceAccount) {
	identity := accountKey(account)
	want := federationProperties{c.key().String(), "system:serviceaccount:" + account.Namespace + ":" + account.Name, []string{exchange}}
	write := guard(func(ctx context.Context) error {
		body := federatedCredential{Properties: want}
		body.Properties.Issuer = issuerOf(c.now.Load())
		return c.do(ctx, call{method: http.MethodPut, ref: c.identityRef(identity).below(federationPath), body: body})
	})
	resource := engine.Resource[federationProperties]{
		Key: engine.Key{Kind: kindFederation, Name: identity.Name}, Needs: []engine.Key{identity, c.key()}, Want: &want,
		Create: func() []engine.Task { return write },
		Update: func(engine.Live[federationProperties], engine.Diff) []engine.Task { return write },
	}
	if found := c.federations[identity]; found != nil {
		live := found.Properties
		if live.Issuer == issuerOf(c.live) {
			live.Issuer = want.Issuer
		}
		resource.Live = []engine.Live[federationProperties]{{ID: found.ID, Value: live}}
	}
	engine.Add(c.Graph, resource)
}
