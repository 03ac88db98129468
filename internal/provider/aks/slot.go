package aks

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"davit.dev/davit/internal/engine"
)

// slot is something that only one can hold: an empty private DNS zone, whose create is atomic, in a resource group of its own.
// The group is what gets deleted, which leaves nothing behind, and Azure lets nobody into a group that is going.
type slot struct {
	*session
	group string
}

var errTaken = errors.New("the slot is taken")

func (s slot) zoneRef() ref { return s.refIn(s.group, typeZone, "davit.internal", apiDNS) }

// take returns errTaken if the slot is held, even by an earlier try of the same caller, or is still being freed.
func (s slot) take(ctx context.Context, groupTags, tags map[string]string) (*operation, error) {
	err := s.do(ctx, call{method: http.MethodPut, ref: s.groupRef(s.group), body: plain{Location: s.region, Tags: groupTags}})
	var running *operation
	if err == nil {
		running, err = s.send(ctx, call{method: http.MethodPut, ref: s.zoneRef(), onlyNew: true, body: plain{Location: "global", Tags: tags}})
	}
	if busy(err) || statusOf(err) == http.StatusPreconditionFailed || is(err, "ResourceGroupNotFound") {
		return nil, errTaken
	}
	return running, err
}

// going reports whether the group is gone or on its way.
func (s slot) going(ctx context.Context) (bool, error) {
	group, err := find[plain](ctx, s.client, s.groupRef(s.group))
	return err == nil && (group == nil || group.Properties.State == stateDeleting), err
}

// read returns the zone of a slot that is held, or nil.
func (s slot) read(ctx context.Context) (*plain, error) {
	zone, err := find[plain](ctx, s.client, s.zoneRef())
	if zone == nil {
		return nil, err
	}
	if going, err := s.going(ctx); going || err != nil {
		return nil, err
	}
	return zone, nil
}

// free starts to delete the slot unless another holds it. A group's delete takes no condition, so each try looks first:
// a blind retry after a lost reply could remove the next holder's.
func (s slot) free(ctx context.Context, ours func(tags map[string]string) bool) error {
	for try := 1; ; try++ {
		zone, err := find[plain](ctx, s.client, s.zoneRef())
		if err != nil || zone == nil || !ours(zone.Tags) {
			return err
		}
		once := policy.WithRetryOptions(ctx, policy.RetryOptions{MaxRetries: -1, TryTimeout: time.Minute})
		if err = s.do(once, call{method: http.MethodDelete, ref: s.groupRef(s.group)}); notFound(err) {
			return nil
		} else if !transient(err) || try == 5 {
			return err
		}
		if err := pause(ctx, time.Duration(try)*time.Second); err != nil {
			return err
		}
	}
}

// pause is for the lease, which is taken and released outside the executor.
func pause(ctx context.Context, waited time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(engine.PollInterval(waited)):
		return nil
	}
}
