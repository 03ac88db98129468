package engine

import (
	"errors"
	"fmt"
	"time"
)

// waitLimit outlasts the slowest cloud operation, a rolling update of a large pool.
const waitLimit = 3 * time.Hour

// waiting asks for a task to be called again.
type waiting struct {
	reason string
	limit  time.Duration
	cause  error
}

func (w *waiting) Error() string {
	if w.cause != nil {
		return w.cause.Error()
	}
	return "waiting for " + w.reason
}

func (w *waiting) Unwrap() error { return w.cause }

// Wait tells the executor that a task waits for something, named so that it reads well after "waiting for".
func Wait(format string, args ...any) error {
	return &waiting{reason: fmt.Sprintf(format, args...), limit: waitLimit}
}

// RetryFor is Wait for an error that may pass. When the task has waited for the same reason for limit, it fails with err.
func RetryFor(limit time.Duration, reason string, err error) error {
	return &waiting{reason: reason, limit: limit, cause: err}
}

// PollInterval is the pause after waiting for so long: short at first, then a fiftieth of the wait,
// so that polling adds about 1% to an operation.
func PollInterval(waited time.Duration) time.Duration {
	return min(max(min(50*time.Millisecond+waited/2, 250*time.Millisecond), waited/50), 10*time.Second)
}

// IsWait reports whether err came from Wait or RetryFor.
func IsWait(err error) bool {
	_, is := errors.AsType[*waiting](err)
	return is
}
