// Package cloud holds what the providers of all clouds share. It imports no cloud's SDK.
package cloud

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Shared is one read that serves all who ask while it is fresh enough for them.
type Shared[T any] struct {
	Read func(context.Context) (T, error)

	mu   sync.Mutex
	last *reading[T]
}

type reading[T any] struct {
	started time.Time
	done    chan struct{}
	value   T
	err     error
}

// Get returns the result of a read that started at or after since. Callers must not change it.
// Only one read runs at a time, so all who arrive during one that is too old share the next.
func (s *Shared[T]) Get(ctx context.Context, since time.Time) (T, error) {
	for {
		r := s.current(ctx, since)
		select {
		case <-ctx.Done():
			var none T
			return none, context.Cause(ctx)
		case <-r.done:
		}
		if !r.started.Before(since) {
			return r.value, r.err
		}
	}
}

func (s *Shared[T]) current(ctx context.Context, since time.Time) *reading[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last != nil {
		select {
		case <-s.last.done:
			if !s.last.started.Before(since) {
				return s.last
			}
		default:
			return s.last
		}
	}
	r := &reading[T]{started: time.Now(), done: make(chan struct{})}
	s.last = r
	go func() {
		defer close(r.done)
		// The read belongs to all its waiters, so the one who started it cannot cancel it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Minute)
		defer cancel()
		r.value, r.err = s.Read(ctx)
	}()
	return r
}

// Remembered is a shared read of something that never changes. A success is remembered, and a failure is not.
type Remembered[T any] struct {
	Shared[T]
	known atomic.Pointer[T]
}

// Get returns the remembered value, or the result of a read that started at or after since.
func (r *Remembered[T]) Get(ctx context.Context, since time.Time) (T, error) {
	if known := r.known.Load(); known != nil {
		return *known, nil
	}
	value, err := r.Shared.Get(ctx, since)
	if err == nil {
		r.known.Store(&value)
	}
	return value, err
}
