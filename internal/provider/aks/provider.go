// Package aks is the provider for Azure Kubernetes Service. Each resource type has a file; observe.go reads them all.
package aks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/mark"
	"davit.dev/davit/internal/provider"
)

const providerName = "aks"

type aksProvider struct{}

// New returns the provider.
func New() provider.Provider { return aksProvider{} }

func (aksProvider) Name() string { return providerName }

// session is a connection to one subscription and region, with the lists that its clusters share.
type session struct {
	*client
	subscription, region string
	lists
	// servers holds the last *clientcmdapi.Cluster read for each cluster, by its UID.
	servers sync.Map
}

func (aksProvider) Connect(_ context.Context, scope provider.Scope) (provider.Session, error) {
	s, err := connect(scope)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func connect(scope provider.Scope) (*session, error) {
	subscription := strings.ToLower(cmp.Or(scope.Config.Subscription, os.Getenv("AZURE_SUBSCRIPTION_ID")))
	switch {
	case subscription == "":
		return nil, errors.New("no Azure subscription is set; set AZURE_SUBSCRIPTION_ID, or name a ProviderConfig with a subscription")
	case !v1alpha1.IsGUID(subscription):
		return nil, fmt.Errorf("%q is not the id of an Azure subscription; use the GUID, not the name", subscription)
	case scope.Region != "" && !regionPattern.MatchString(scope.Region):
		return nil, fmt.Errorf("%q is not an Azure region; write it as westeurope", scope.Region)
	}
	options, err := clientOptions()
	if err != nil {
		return nil, err
	}
	source, err := newCredential(scope, options)
	if err != nil {
		return nil, err
	}
	s := &session{subscription: subscription, region: scope.Region}
	s.client, err = newClient(source, options)
	s.initLists()
	return s, err
}

func (s *session) root() string { return "/subscriptions/" + s.subscription }

func (s *session) groupRef(name string) ref {
	return ref{s.root() + "/resourceGroups/" + name, apiResources}
}

func (s *session) refIn(group, kind, name, version string) ref {
	return ref{s.groupRef(group).id + "/providers/" + kind + "/" + name, version}
}

func (s *session) principal(ctx context.Context) (principal, error) {
	token, err := s.credential.token(ctx, s.scope)
	if err != nil {
		return principal{}, err
	}
	return principalOf(token.Token)
}

func (s *session) Caller(ctx context.Context) (provider.Caller, error) {
	who, err := s.principal(ctx)
	if err != nil {
		return provider.Caller{}, err
	}
	return provider.Caller{Account: s.subscription, Identity: cmp.Or(who.User, who.ObjectID)}, nil
}

// known returns every cluster of which a part exists, in any region, since parts cost money too.
func (s *session) known(ctx context.Context, since time.Time) ([]provider.Summary, error) {
	var clusters *index[managedCluster]
	var groups *index[plain]
	var networks *index[virtualNetwork]
	var identities *index[managedIdentity]
	reads, ctx := errgroup.WithContext(ctx)
	reads.Go(func() (err error) { clusters, err = s.clusters.Get(ctx, since); return })
	reads.Go(func() (err error) { groups, err = s.groups.Get(ctx, since); return })
	reads.Go(func() (err error) { networks, err = s.networks.Get(ctx, since); return })
	reads.Go(func() (err error) { identities, err = s.identities.Get(ctx, since); return })
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	var all []provider.Summary
	seen := map[mark.Identity]bool{}
	for _, id := range slices.Concat(clusters.clusters, groups.clusters, networks.clusters, identities.clusters) {
		if seen[id] {
			continue
		}
		seen[id] = true
		summary := provider.Summary{Name: id.Name, Owner: id.Owner, Provider: id.Provider, Region: id.Region, Health: v1alpha1.Degraded}
		if live := clusters.marked[id.ID()]; len(live) > 0 {
			summary.Version, summary.Health = versionOf(live[0]), clusterHealth(live[0])
		}
		all = append(all, summary)
	}
	return all, nil
}

// List covers the whole subscription when the session has no region.
func (s *session) List(ctx context.Context) ([]provider.Summary, error) {
	all, err := s.known(ctx, time.Now())
	return slices.DeleteFunc(all, func(c provider.Summary) bool { return s.region != "" && c.Region != s.region }), err
}

func (s *session) Neighbours(ctx context.Context, of mark.Identity, since time.Time) ([]mark.Identity, error) {
	all, err := s.known(ctx, since)
	known := make([]mark.Identity, len(all))
	for i, c := range all {
		known[i] = mark.Identity{Provider: c.Provider, Region: c.Region, Owner: c.Owner, Name: c.Name}
	}
	return cloud.Neighbours(of, known), err
}
