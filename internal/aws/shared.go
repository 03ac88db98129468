package aws

import (
	"context"
	"sync"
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

// Pager is any of the SDK's paginators.
type Pager[Page, Options any] interface {
	HasMorePages() bool
	NextPage(ctx context.Context, options ...func(*Options)) (*Page, error)
}

// All reads every page. It returns all items or an error, never a part.
func All[Page, Options, Item any](ctx context.Context, pager Pager[Page, Options], items func(*Page) []Item) ([]Item, error) {
	var all []Item
	for pager.HasMorePages() {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, items(page)...)
	}
	return all, nil
}
