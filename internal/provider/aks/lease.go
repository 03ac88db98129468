package aks

import (
	"context"
	"errors"
	"net/http"
	"time"

	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/lease"
	"davit.dev/davit/internal/mark"
)

// leases keeps each lease in a slot. Its handle is its nonce.
type leases struct{ *session }

func (s *session) Leases() lease.Store { return leases{s} }

func (s *session) leaseSlot(cluster string) slot { return slot{s, "davit-lease-" + cluster} }

func (l leases) Create(ctx context.Context, cluster string, r lease.Record) (string, error) {
	if l.region == "" {
		return "", errNoRegion
	}
	tags := cloud.LeaseTags(cluster, r)
	running, err := l.leaseSlot(cluster).take(ctx, map[string]string{mark.TagResource: tags[mark.TagResource], mark.TagFormat: mark.Format}, tags)
	if errors.Is(err, errTaken) {
		return "", lease.ErrHeld
	} else if err != nil {
		return "", err
	}
	// Azure has accepted the create, so the lease is ours even if the zone takes longer to show than the caller waits.
	for start := time.Now(); running != nil; {
		done, err := running.poll(ctx)
		switch {
		case is(err, "PreconditionFailed", "Conflict"):
			return "", lease.ErrHeld
		case err != nil && ctx.Err() == nil:
			return r.Nonce, err
		case done || pause(ctx, time.Since(start)) != nil:
			running = nil
		}
	}
	return r.Nonce, nil
}

func (l leases) Read(ctx context.Context, cluster string) (*lease.Record, error) {
	zone, err := l.leaseSlot(cluster).read(ctx)
	if zone == nil {
		return nil, err
	}
	return cloud.LeaseOf(zone.Tags[cloud.TagNonce], zone.Tags), nil
}

func (l leases) Renew(ctx context.Context, cluster string, r lease.Record) error {
	held := l.leaseSlot(cluster)
	if going, err := held.going(ctx); err != nil {
		return err
	} else if going {
		return lease.ErrLost
	}
	zone, err := get[plain](ctx, l.client, held.zoneRef())
	if err != nil {
		return err
	} else if zone.Tags[cloud.TagNonce] != r.Handle {
		return lease.ErrLost
	}
	return l.do(ctx, call{method: http.MethodPatch, ref: held.zoneRef(), ifMatch: zone.Etag, body: plain{Tags: cloud.Merge(zone.Tags, cloud.LeaseTags(cluster, r))}})
}

func (l leases) Delete(ctx context.Context, cluster string, r lease.Record) error {
	return l.leaseSlot(cluster).free(ctx, func(tags map[string]string) bool { return tags[cloud.TagNonce] == r.Handle })
}
