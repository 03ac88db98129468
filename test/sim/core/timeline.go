package core

import (
	"sync"
	"time"
)

// Timeline is the lock on one cloud's state and the queue of its slow operations.
// A write is atomic with the checks that it makes, and so is the end of an operation.
type Timeline struct {
	control *Control
	mu      sync.RWMutex
	due     []func()
	timers  map[*time.Timer]bool
}

// NewTimeline returns a Timeline that follows the control's time scale.
func NewTimeline(control *Control) *Timeline {
	return &Timeline{control: control, timers: map[*time.Timer]bool{}}
}

// Read runs f, which must change nothing, beside other reads.
func (t *Timeline) Read(f func()) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	f()
}

// Write runs f alone, then ends the operations that take no time. So the reply that f builds
// shows an operation under way, and the very next read shows it done.
func (t *Timeline) Write(f func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f()
	for len(t.due) > 0 {
		finish := t.due[0]
		t.due = t.due[1:]
		finish()
	}
}

// After, called within a write, runs finish as a write once the scaled duration has passed.
func (t *Timeline) After(duration time.Duration, finish func()) {
	wait := time.Duration(float64(duration) * t.control.Options().TimeScale)
	if wait <= 0 {
		t.due = append(t.due, finish)
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(wait, func() {
		t.Write(func() {
			if t.timers[timer] {
				delete(t.timers, timer)
				finish()
			}
		})
	})
	t.timers[timer] = true
}

// Cancel, called within a write, abandons every operation under way.
func (t *Timeline) Cancel() {
	for timer := range t.timers {
		timer.Stop()
	}
	clear(t.timers)
	t.due = nil
}
