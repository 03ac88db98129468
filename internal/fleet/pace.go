package fleet

import (
	"context"
	"sync"
	"time"

	"davit.dev/davit/internal/engine"
)

const (
	// turns is how many tasks call one account and region at once. More would only queue there, ahead of the leases' renewals.
	turns = 16
	// longestTurn keeps a task that hangs, as on a dead cluster, from holding up the others.
	longestTurn = 3 * time.Second
	// Past a few, the applies of an account and region read in rounds, which are further apart the more there are.
	few                         = 32
	roundPerApply, longestRound = 100 * time.Millisecond, 10 * time.Second
)

// pace spreads the calls of all applies in one account and region. Without it each of n applies would list all n clusters
// for itself. A few applies are not slowed.
type pace struct {
	turns chan struct{}

	mu      sync.Mutex
	applies int
	round   time.Time
}

// paceFor joins the pace of a plan's account and region, until leave is called.
func (f *Fleet) paceFor(s engine.Subject) (p *pace, leave func()) {
	shared, _ := f.paces.LoadOrStore([3]string{s.Provider, s.Account, s.Region}, &pace{turns: make(chan struct{}, turns)})
	p = shared.(*pace)
	count := func(n int) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.applies += n
	}
	count(1)
	return p, func() { count(-1) }
}

// turn waits until a task or a plan may call the cloud, or ctx ends.
func (p *pace) turn(ctx context.Context) (done func()) {
	select {
	case <-ctx.Done():
		return func() {}
	case p.turns <- struct{}{}:
	}
	release := sync.OnceFunc(func() { <-p.turns })
	timer := time.AfterFunc(longestTurn, release)
	return func() {
		timer.Stop()
		release()
	}
}

// nextRound waits for a time, not before now, that other applies also give as the Since of their next plan.
func (p *pace) nextRound(ctx context.Context) time.Time {
	p.mu.Lock()
	if now := time.Now(); p.round.Before(now) {
		p.round = now.Add(min(time.Duration(max(p.applies-few, 0))*roundPerApply, longestRound))
	}
	round := p.round
	p.mu.Unlock()
	select {
	case <-ctx.Done():
	case <-time.After(time.Until(round)):
	}
	return round
}
