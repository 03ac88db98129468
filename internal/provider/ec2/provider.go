// Package ec2 is the provider for self-managed clusters on Amazon EC2. Package kubeadm builds and repairs the control plane
// over the machines of machines.go; pools are Auto Scaling groups, whose machines join with no help from Davit.
package ec2

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scaling "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"golang.org/x/sync/errgroup"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/aws"
	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/mark"
	"davit.dev/davit/internal/provider"
)

const providerName = "ec2"

type ec2Provider struct {
	provider.Unportable
	version string
}

// New returns the provider. The machines that it starts record the version of Davit.
func New(version string) provider.Provider { return ec2Provider{version: version} }

func (ec2Provider) Name() string { return providerName }

type session struct {
	*aws.Account
	version string
	scaling *autoscaling.Client
	groups  cloud.Shared[[]scaling.AutoScalingGroup]
}

func (p ec2Provider) Connect(ctx context.Context, scope provider.Scope) (provider.Session, error) {
	account, err := aws.Connect(ctx, scope)
	if err != nil {
		return nil, err
	}
	s := &session{Account: account, version: p.version, scaling: autoscaling.NewFromConfig(account.Config)}
	s.groups.Read = s.listGroups
	return s, nil
}

// List includes clusters of which only a part exists, since those cost money too.
func (s *session) List(ctx context.Context) ([]provider.Summary, error) {
	since := time.Now()
	known, err := s.Known(ctx, since)
	if err != nil {
		return nil, aws.Explain(err)
	}
	var summaries []provider.Summary
	for _, id := range known {
		if id.Provider == providerName && id.Region == s.Config.Region {
			summaries = append(summaries, provider.Summary{Name: id.Name, Owner: id.Owner, Provider: id.Provider, Region: id.Region})
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for i := range summaries {
		group.Go(func() error {
			line := &summaries[i]
			named := &v1alpha1.Cluster{Spec: v1alpha1.ClusterSpec{Provider: providerName, Region: line.Region, Owner: line.Owner}}
			named.Name = line.Name
			c := s.cluster(provider.Request{Cluster: named, Goal: provider.Read, Since: since})
			if err := c.readMachines(ctx); err != nil {
				return err
			}
			status := c.kube.Status()
			if line.Version, line.Health, line.Description = status.Version, status.Health, status.Description; line.Health == v1alpha1.Absent {
				line.Health = v1alpha1.Degraded
			}
			return nil
		})
	}
	return summaries, aws.Explain(group.Wait())
}

func (s *session) Neighbours(ctx context.Context, of mark.Identity, since time.Time) ([]mark.Identity, error) {
	known, err := s.Known(ctx, since)
	return cloud.Neighbours(of, known), aws.Explain(err)
}
