package aws

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/lease"
)

// leases keeps each lease as a launch template, because tags have no atomic create.
type leases struct{ *Account }

// Leases is where the account's leases in this region are kept.
func (a *Account) Leases() lease.Store { return leases{a} }

func leaseName(cluster string) string { return "davit-lease-" + cluster }

func (l leases) Create(ctx context.Context, cluster string, r lease.Record) (string, error) {
	id, err := l.createToken(ctx, leaseName(cluster), cloud.LeaseTags(cluster, r))
	if Is(err, templateExists) {
		return "", lease.ErrHeld
	}
	return id, Explain(err)
}

func (l leases) Read(ctx context.Context, cluster string) (*lease.Record, error) {
	found, err := l.templateNamed(ctx, leaseName(cluster))
	if found == nil {
		return nil, Explain(err)
	}
	return leaseRecord(*found), nil
}

func leaseRecord(found Found[types.LaunchTemplate]) *lease.Record {
	r := cloud.LeaseOf(*found.Item.LaunchTemplateId, found.Tags)
	if r.Expires.IsZero() && found.Item.CreateTime != nil {
		// Tags can be read later than the template itself.
		r.Expires = found.Item.CreateTime.Add(lease.Term)
	}
	return r
}

func (l leases) Renew(ctx context.Context, _ string, r lease.Record) error {
	err := l.EC2Tagger(r.Handle).Set(ctx, map[string]string{cloud.TagExpires: r.Expires.UTC().Format(time.RFC3339)})
	if NotFound(err) {
		return lease.ErrLost
	}
	return Explain(err)
}

func (l leases) Delete(ctx context.Context, _ string, r lease.Record) error {
	return l.DeleteTemplate(ctx, r.Handle)
}

// Lease returns the cluster's lease, or nil.
func (t *Templates) Lease() *lease.Record {
	for _, found := range t.Own {
		if *found.Item.LaunchTemplateName == leaseName(t.ID) {
			return leaseRecord(found)
		}
	}
	return nil
}
