package gke

import (
	"context"
	"net/netip"
	"strings"
	"time"

	"google.golang.org/api/secretmanager/v1"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/ipam"
	"davit.dev/davit/internal/lease"
	"davit.dev/davit/internal/mark"
)

// A token is a secret with no version. It is free, its create is atomic, and its etag guards each change.
// Its annotations hold a lease, a claim on a block, or what a sweep has to remember.
const (
	tokenPrefix = v1alpha1.MarkPrefix
	blockPrefix = tokenPrefix + "block-"
	tagBlock    = v1alpha1.MarkPrefix + "block"
	tagPool     = v1alpha1.MarkPrefix + "pool"
)

func (s *session) tokenPath(name string) string { return s.parent() + "/secrets/" + name }

func (s *session) createToken(ctx context.Context, name string, notes map[string]string) error {
	// Automatic replication is refused where a policy limits locations.
	replication := &secretmanager.Replication{UserManaged: &secretmanager.UserManaged{Replicas: []*secretmanager.Replica{{Location: s.region}}}}
	return only(s.secrets.Create(s.parent(), &secretmanager.Secret{Annotations: notes, Replication: replication}).SecretId(name).Context(ctx).Do())
}

// readToken returns nil for a token that does not exist.
func (s *session) readToken(ctx context.Context, name string) (*secretmanager.Secret, error) {
	secret, err := s.secrets.Get(s.tokenPath(name)).Context(ctx).Do()
	return secret, gone(err)
}

// deleteToken removes the token only if one of its notes still has the given value.
func (s *session) deleteToken(ctx context.Context, name, note, value string) error {
	for {
		secret, err := s.readToken(ctx, name)
		if secret == nil || secret.Annotations[note] != value {
			return err
		}
		if err := only(s.secrets.Delete(s.tokenPath(name)).Etag(secret.Etag).Context(ctx).Do()); !says(err, "etag") {
			return gone(err)
		}
	}
}

// leases uses each lease's nonce as its handle.
type leases struct{ *session }

func (s *session) Leases() lease.Store { return leases{s} }

func leaseName(cluster string) string { return tokenPrefix + "lease-" + cluster }

func leaseOf(secret *secretmanager.Secret) *lease.Record {
	if secret == nil {
		return nil
	}
	return cloud.LeaseOf(secret.Annotations[cloud.TagNonce], secret.Annotations)
}

func (l leases) Create(ctx context.Context, cluster string, r lease.Record) (string, error) {
	err := l.createToken(ctx, leaseName(cluster), cloud.LeaseTags(cluster, r))
	if exists(err) {
		return "", lease.ErrHeld
	} else if err != nil {
		return "", explain(err)
	}
	return r.Nonce, nil
}

func (l leases) Read(ctx context.Context, cluster string) (*lease.Record, error) {
	secret, err := l.readToken(ctx, leaseName(cluster))
	return leaseOf(secret), explain(err)
}

func (l leases) Renew(ctx context.Context, cluster string, r lease.Record) error {
	secret, err := l.readToken(ctx, leaseName(cluster))
	if err != nil {
		return explain(err)
	}
	if secret == nil || leaseOf(secret).Handle != r.Handle {
		return lease.ErrLost
	}
	renewed := &secretmanager.Secret{Annotations: cloud.LeaseTags(cluster, r), Etag: secret.Etag}
	return explain(only(l.secrets.Patch(l.tokenPath(leaseName(cluster)), renewed).UpdateMask("annotations").Context(ctx).Do()))
}

func (l leases) Delete(ctx context.Context, cluster string, r lease.Record) error {
	return explain(l.deleteToken(ctx, leaseName(cluster), cloud.TagNonce, r.Handle))
}

// blocks keeps each claim as a token named after its block.
type blocks struct{ *session }

func (s *session) Blocks() ipam.Store { return blocks{s} }

var inTokenName = strings.NewReplacer(".", "-", "/", "-")

func claimOf(name string, secret *secretmanager.Secret) ipam.Claim {
	block, _ := netip.ParsePrefix(secret.Annotations[tagBlock])
	return ipam.Claim{Handle: name, Pool: secret.Annotations[tagPool], Block: block, Holder: secret.Annotations[cloud.TagHolder]}
}

func (b blocks) Claims(ctx context.Context, since time.Time) ([]ipam.Claim, error) {
	secrets, err := b.lists.secrets.Get(ctx, since)
	var claims []ipam.Claim
	for name, secret := range secrets {
		if strings.HasPrefix(name, blockPrefix) {
			claims = append(claims, claimOf(name, secret))
		}
	}
	return claims, explain(err)
}

func (b blocks) Networks(ctx context.Context, since time.Time) ([]netip.Prefix, error) {
	subnets, err := b.lists.ranges.Get(ctx, since)
	var ranges []netip.Prefix
	for _, subnet := range subnets {
		ranges = append(ranges, prefixes(subnet.IpCidrRange)...)
		for _, secondary := range subnet.SecondaryIpRanges {
			ranges = append(ranges, prefixes(secondary.IpCidrRange)...)
		}
	}
	return ranges, explain(err)
}

func (b blocks) Claim(ctx context.Context, claim ipam.Claim) (ipam.Claim, error) {
	claim.Handle = blockPrefix + inTokenName.Replace(claim.Block.String())
	err := b.createToken(ctx, claim.Handle, map[string]string{
		mark.TagFormat: mark.Format, tagPool: claim.Pool, tagBlock: claim.Block.String(), cloud.TagHolder: claim.Holder,
	})
	if !exists(err) {
		return claim, classify(err)
	}
	secret, err := b.secrets.Get(b.tokenPath(claim.Handle)).Context(ctx).Do()
	if err != nil {
		// The caller may be on another cloud, and then cannot sort Google's errors.
		return claim, classify(err)
	}
	return claimOf(claim.Handle, secret), nil
}

func (b blocks) Release(ctx context.Context, claim ipam.Claim) error {
	return classify(b.deleteToken(ctx, claim.Handle, cloud.TagHolder, claim.Holder))
}
