// Package lease keeps two applies on one cluster from interleaving.
package lease

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/utils/clock"

	"davit.dev/davit/internal/engine"
)

// Term is how long a lease lasts unrenewed. Its holder stops writing after half of that,
// which leaves the other half for calls in flight and for clocks that differ.
const Term = 2 * time.Minute

// Errors that a Store returns.
var (
	ErrHeld = errors.New("the lease is held")
	ErrLost = errors.New("the lease was broken or taken over")
)

// Record is a stored lease.
type Record struct {
	// Handle names this one lease in the store. A later lease on the same cluster has another.
	Handle string `json:"handle"`
	// Holder says, for people, who has it.
	Holder string `json:"holder"`
	// Nonce is random, and names the holder's lock file.
	Nonce   string    `json:"nonce"`
	Expires time.Time `json:"expires"`
}

// Store keeps the leases of one account and region, by cluster id.
type Store interface {
	// Create stores the record and returns its handle, or ErrHeld. It is atomic.
	Create(ctx context.Context, cluster string, r Record) (handle string, err error)
	// Read returns the cluster's lease, or nil.
	Read(ctx context.Context, cluster string) (*Record, error)
	// Renew stores the new expiry under the record's handle, or returns ErrLost.
	Renew(ctx context.Context, cluster string, r Record) error
	// Delete removes the lease with the record's handle and no other. One that is already gone is no error.
	Delete(ctx context.Context, cluster string, r Record) error
}

// BusyError says that another holder kept the lease for the whole wait.
type BusyError struct{ Record }

func (e *BusyError) Error() string {
	return fmt.Sprintf("another apply holds the cluster's lease (%s); wait for it, raise --lock-timeout, or run davit unlock if it is dead", e.Holder)
}

// Lock is the lease of one cluster.
type Lock struct {
	Store   Store
	Cluster string
	Clock   clock.Clock
}

// Hold runs work under the lease. It waits up to timeout for another holder, calling waiting with each
// record that it finds. The context that work gets ends if the lease cannot be kept.
func (l Lock) Hold(ctx context.Context, caller string, timeout time.Duration, waiting func(Record), work func(context.Context) error) (err error) {
	life := newLifeSign()
	mine := Record{Holder: describe(caller), Nonce: life.nonce}
	defer func() {
		// A lease that may still stand keeps its lock file, so the next apply here need not wait for it to expire.
		released := l.release(ctx, mine)
		life.end(released == nil)
		if err == nil && released != nil {
			err = fmt.Errorf("releasing the lease, which expires by itself in %s: %w", Term, released)
		}
	}()
	if err := l.acquire(ctx, &mine, timeout, waiting); err != nil {
		return err
	}
	held, stop := context.WithCancelCause(ctx)
	renewed := make(chan struct{})
	go func() {
		defer close(renewed)
		stop(l.keep(held, mine))
	}()
	err = work(held)
	stop(nil)
	<-renewed
	return err
}

func (l Lock) acquire(ctx context.Context, mine *Record, timeout time.Duration, waiting func(Record)) error {
	start := l.Clock.Now()
	for {
		mine.Expires = l.Clock.Now().Add(Term)
		// An interrupt must not cut the create short: the lease could exist with no handle to release it by.
		creating, cancel := context.WithTimeout(context.WithoutCancel(ctx), Term/4)
		handle, err := l.Store.Create(creating, l.Cluster, *mine)
		cancel()
		if !errors.Is(err, ErrHeld) {
			mine.Handle = handle
			return err
		}
		for seen := false; ; seen = true {
			other, err := l.Reap(ctx)
			if err != nil {
				return err
			}
			if other != nil && other.Nonce == mine.Nonce {
				*mine = *other
				return nil
			}
			if other == nil && seen {
				break
			}
			waited := l.Clock.Since(start)
			if other != nil && waited >= timeout {
				return &BusyError{*other}
			} else if other != nil {
				waiting(*other)
			}
			select {
			case <-ctx.Done():
				return context.Cause(ctx)
			case <-l.Clock.After(engine.PollInterval(waited)):
			}
			if other == nil {
				break
			}
		}
	}
}

// Reap removes the lease if it has expired or its holder has died on this host. It returns a lease that stands.
func (l Lock) Reap(ctx context.Context) (*Record, error) {
	r, err := l.Store.Read(ctx, l.Cluster)
	if r == nil || err != nil || l.Clock.Now().Before(r.Expires) && !provenDead(r.Nonce) {
		return r, err
	}
	return nil, l.remove(ctx, *r)
}

// Break removes the lease whoever holds it, and returns it.
func (l Lock) Break(ctx context.Context) (*Record, error) {
	r, err := l.Store.Read(ctx, l.Cluster)
	if r == nil || err != nil {
		return nil, err
	}
	return r, l.remove(ctx, *r)
}

func (l Lock) remove(ctx context.Context, r Record) error {
	err := l.Store.Delete(ctx, l.Cluster, r)
	if err == nil && provenDead(r.Nonce) {
		forget(r.Nonce)
	}
	return err
}

// keep renews the lease until ctx ends, and returns why it could not.
func (l Lock) keep(ctx context.Context, r Record) error {
	for pause := Term / 8; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-l.Clock.After(pause):
		}
		left := r.Expires.Add(-Term / 2).Sub(l.Clock.Now())
		if left <= 0 {
			return errors.New("stopped because the lease could not be renewed in time; apply again")
		}
		next := r
		next.Expires = l.Clock.Now().Add(Term)
		renewing, cancel := context.WithTimeout(ctx, left)
		err := l.Store.Renew(renewing, l.Cluster, next)
		cancel()
		switch {
		case err == nil:
			r, pause = next, Term/8
		case errors.Is(err, ErrLost):
			return fmt.Errorf("stopped because %w; apply again", err)
		default:
			pause = time.Second
		}
	}
}

func (l Lock) release(ctx context.Context, r Record) error {
	if r.Handle == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), Term/4)
	defer cancel()
	return l.Store.Delete(ctx, l.Cluster, r)
}
