package aws

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/lease"
	"davit.dev/davit/internal/mark"
)

const (
	tagHolder  = v1alpha1.MarkPrefix + "holder"
	tagNonce   = v1alpha1.MarkPrefix + "nonce"
	tagExpires = v1alpha1.MarkPrefix + "expires"
	// maxTagValue is AWS's limit.
	maxTagValue = 256
)

// leases keeps each lease as a launch template, because tags have no atomic create.
type leases struct{ *Account }

// Leases is where the account's leases in this region are kept.
func (a *Account) Leases() lease.Store { return leases{a} }

func leaseName(cluster string) string { return "davit-lease-" + cluster }

func (l leases) Create(ctx context.Context, cluster string, r lease.Record) (string, error) {
	id, err := l.createToken(ctx, leaseName(cluster), map[string]string{
		mark.TagID: cluster, mark.TagFormat: mark.Format, mark.TagResource: "Lease/cluster",
		tagHolder: r.Holder[:min(len(r.Holder), maxTagValue)], tagNonce: r.Nonce, tagExpires: r.Expires.UTC().Format(time.RFC3339),
	})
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
	expires, err := time.Parse(time.RFC3339, found.Tags[tagExpires])
	if err != nil && found.Item.CreateTime != nil {
		// Tags can be read later than the template itself.
		expires = found.Item.CreateTime.Add(lease.Term)
	}
	return &lease.Record{Handle: *found.Item.LaunchTemplateId, Holder: found.Tags[tagHolder], Nonce: found.Tags[tagNonce], Expires: expires}
}

func (l leases) Renew(ctx context.Context, _ string, r lease.Record) error {
	err := l.EC2Tagger(r.Handle).Set(ctx, map[string]string{tagExpires: r.Expires.UTC().Format(time.RFC3339)})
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
