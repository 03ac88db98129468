// Package gke is the provider for Google Kubernetes Engine. Each resource type has a file; observe.go reads them all.
//
// The methods of design work out wanted values and request bodies, and make no call.
package gke

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/mark"
	"davit.dev/davit/internal/provider"
)

const providerName = "gke"

type gkeProvider struct{}

// New returns the provider.
func New() provider.Provider { return gkeProvider{} }

func (gkeProvider) Name() string { return providerName }

// List includes clusters of which only a part exists, since those cost money too.
func (s *session) List(ctx context.Context) ([]provider.Summary, error) {
	known, err := s.known(ctx, time.Now())
	return slices.DeleteFunc(known, func(c provider.Summary) bool { return c.Region != s.region }), err
}

func (s *session) Neighbours(ctx context.Context, of mark.Identity, since time.Time) ([]mark.Identity, error) {
	known, err := s.known(ctx, since)
	ids := make([]mark.Identity, len(known))
	for i, c := range known {
		ids[i] = mark.Identity{Provider: providerName, Region: c.Region, Owner: c.Owner, Name: c.Name}
	}
	return cloud.Neighbours(of, ids), err
}

// known lists Davit's clusters in every region of the project.
func (s *session) known(ctx context.Context, since time.Time) ([]provider.Summary, error) {
	var clusters clusterList
	var networks networkList
	var accounts accountList
	group, listing := errgroup.WithContext(ctx)
	group.Go(func() (err error) { clusters, err = s.lists.clusters.Get(listing, since); return })
	group.Go(func() (err error) { networks, err = s.lists.networks.Get(listing, since); return })
	group.Go(func() (err error) { accounts, err = s.lists.accounts.Get(listing, since); return })
	if err := group.Wait(); err != nil {
		return nil, explain(err)
	}
	var summaries []provider.Summary
	seen := map[mark.Identity]bool{}
	add := func(id mark.Identity, version string, health v1alpha1.Health) {
		if id.Name != "" && !seen[id] {
			seen[id] = true
			summaries = append(summaries, provider.Summary{Name: id.Name, Owner: id.Owner, Provider: providerName, Region: id.Region, Version: version, Health: health})
		}
	}
	for _, namesakes := range clusters {
		for _, live := range namesakes {
			add(identityOf(live), live.CurrentMasterVersion, health(live.Status))
		}
	}
	for _, live := range networks {
		add(readStamp(live.Description).identity(), "", v1alpha1.Degraded)
	}
	for id, own := range accounts {
		for _, live := range own {
			add(parseIdentity(id, live.DisplayName), "", v1alpha1.Degraded)
		}
	}
	return summaries, nil
}
