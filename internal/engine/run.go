package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/clock"
)

// State is how far a step has come.
type State string

// The states of a step. A skipped step needed one that failed.
const (
	Started State = "started"
	Waiting State = "waiting"
	Done    State = "done"
	Failed  State = "failed"
	Skipped State = "skipped"
)

// Event reports a step's new state. A replacement is two steps: a create, then a delete.
type Event struct {
	Cluster string
	Action  Action
	Key
	State State
	// Detail is what a step waits for, or why it failed.
	Detail  string
	Elapsed time.Duration
}

type step struct {
	action Action
	key    Key
	tasks  []Task
	after  []*step

	state   State
	busy    bool
	started time.Time
	// reason and since describe the present wait; due is when the task is next called.
	reason     string
	since, due time.Time
	err        error
}

func (s *step) over() bool { return s.state == Done || s.state == Failed || s.state == Skipped }

// Run carries out one plan. Tasks run in goroutines of their own, so no call here blocks on a cloud.
type Run struct {
	// Turn is waited for before each call of a task, and done is called after it. Optional; set it before Advance.
	Turn func(context.Context) (done func())

	cluster string
	clock   clock.Clock
	report  func(Event)
	wake    chan struct{}

	mu    sync.Mutex
	steps []*step
}

// NewRun prepares a run. Calls to report never overlap, and must not call the run.
func NewRun(plan *Plan, clk clock.Clock, report func(Event)) *Run {
	return &Run{cluster: plan.Name, clock: clk, report: report, wake: make(chan struct{}, 1), steps: steps(plan.nodes)}
}

// steps links the changes of ordered nodes. Every step comes after those it waits for.
func steps(nodes []*node) []*step {
	var all []*step
	// before holds, for each key, the nearest steps that must end first. It passes through unchanged resources.
	before := map[Key][]*step{}
	for _, n := range nodes {
		var after []*step
		for _, key := range n.needs {
			after = union(after, before[key])
		}
		before[n.key] = after
		for _, change := range n.changes {
			if change.Action == Delete || change.Action == Replace && len(change.tasks) == 0 {
				continue
			}
			s := &step{action: change.Action, key: n.key, tasks: change.tasks, after: after}
			if s.action == Replace {
				s.action = Create
			}
			all, before[n.key] = append(all, s), []*step{s}
		}
	}
	building := slices.Clone(all)
	before = map[Key][]*step{}
	for _, n := range slices.Backward(nodes) {
		var own []*step
		for _, change := range n.changes {
			for _, tasks := range change.deletes {
				own = append(own, &step{action: Delete, key: n.key, tasks: tasks, after: slices.Concat(before[n.key], building)})
			}
		}
		all = append(all, own...)
		if len(own) == 0 {
			own = before[n.key]
		}
		for _, key := range n.needs {
			before[key] = union(before[key], own)
		}
	}
	return all
}

func union(a, b []*step) []*step {
	for _, s := range b {
		if !slices.Contains(a, s) {
			a = append(a, s)
		}
	}
	return a
}

// Advance starts each step that is ready and polls each that is due. Unless the run is over, call it again
// after next, or when Wake fires. Once ctx ends it starts nothing, and the run is over when no task is in flight.
func (r *Run) Advance(ctx context.Context) (next time.Duration, over bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.clock.Now()
	next, over = time.Hour, true
	for _, s := range r.steps {
		switch {
		case s.busy:
			over = false
			continue
		case s.over() || ctx.Err() != nil:
			continue
		case slices.ContainsFunc(s.after, func(d *step) bool { return d.state == Failed || d.state == Skipped }):
			r.set(s, Skipped, "")
			continue
		}
		over = false
		switch {
		case slices.ContainsFunc(s.after, func(d *step) bool { return d.state != Done }):
		case s.due.After(now):
			next = min(next, s.due.Sub(now))
		default:
			if s.state == "" {
				s.started = now
				r.set(s, Started, "")
			}
			s.busy = true
			go r.work(ctx, s)
		}
	}
	return next, over
}

// Wake fires when a task has returned.
func (r *Run) Wake() <-chan struct{} { return r.wake }

func (r *Run) work(ctx context.Context, s *step) {
	var err error
	progressed := false
	for len(s.tasks) > 0 && ctx.Err() == nil {
		if err = r.call(ctx, s.tasks[0]); err != nil {
			break
		}
		s.tasks, progressed = s.tasks[1:], true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	s.busy = false
	var w *waiting
	switch {
	case len(s.tasks) == 0:
		r.set(s, Done, "")
	case ctx.Err() != nil:
	case errors.As(err, &w):
		r.wait(s, w, progressed)
	default:
		s.err = err
		r.set(s, Failed, err.Error())
	}
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

func (r *Run) call(ctx context.Context, task Task) error {
	if r.Turn != nil {
		defer r.Turn(ctx)()
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return task(ctx)
}

func (r *Run) wait(s *step, w *waiting, progressed bool) {
	now := r.clock.Now()
	if progressed || s.reason != w.reason {
		s.reason, s.since = w.reason, now
		r.set(s, Waiting, w.reason)
	}
	waited := now.Sub(s.since)
	if waited >= w.limit {
		s.err = fmt.Errorf("gave up after %s: %w", waited.Round(time.Second), w)
		r.set(s, Failed, s.err.Error())
	}
	s.due = now.Add(PollInterval(waited))
}

func (r *Run) set(s *step, state State, detail string) {
	s.state = state
	event := Event{Cluster: r.cluster, Action: s.action, Key: s.key, State: state, Detail: detail}
	if state != Skipped {
		event.Elapsed = r.clock.Since(s.started)
	}
	r.report(event)
}

// Err returns the failures so far.
func (r *Run) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var errs []error
	for _, s := range r.steps {
		if s.err != nil {
			errs = append(errs, fmt.Errorf("%s %s: %w", s.action, s.key, s.err))
		}
	}
	return errors.Join(errs...)
}

// Drive advances the run until it is over. When ctx ends first, it returns the cause.
func (r *Run) Drive(ctx context.Context) error {
	stop := ctx.Done()
	for {
		next, over := r.Advance(ctx)
		if over {
			return errors.Join(r.Err(), context.Cause(ctx))
		}
		timer := r.clock.NewTimer(next)
		select {
		case <-r.wake:
		case <-timer.C():
		case <-stop:
			stop = nil
		}
		timer.Stop()
	}
}

// Steps is the number of steps that running the plan takes.
func (p *Plan) Steps() int { return len(steps(p.nodes)) }
