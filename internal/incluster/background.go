package incluster

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"

	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/incluster/source"
)

const (
	// callTime is how long a task stays with its work, as it would with one slow call, before it reports a wait.
	callTime = time.Second
	// firstPause doubles with each retry, so the retries span about a quarter of a minute.
	firstPause = 500 * time.Millisecond
	retries    = 5
)

// background makes a task of work that blocks, as Helm does on hooks and readiness. The work runs in a goroutine
// that ends with ctx, and the task polls it. Work that fails for a passing cause is started again.
func background(clk clock.PassiveClock, waitsFor string, work func(context.Context) error) engine.Task {
	var result chan error
	var failures int
	var due time.Time
	var again error
	return func(ctx context.Context) error {
		if result == nil {
			if clk.Now().Before(due) {
				return again
			}
			result = make(chan error, 1)
			go func(result chan<- error) { result <- work(ctx) }(result)
		}
		select {
		case err := <-result:
			if result = nil; err == nil || failures == retries || !transient(err) {
				return err
			}
			due, again = clk.Now().Add(firstPause<<failures), engine.Wait("another try (%s)", cmp.Or(passing.FindString(err.Error()), "a server is busy"))
			failures++
			return again
		case <-time.After(callTime):
			return engine.Wait("%s", waitsFor)
		}
	}
}

// passing matches by text, since Helm keeps the types of few errors. The webhook of a controller that has
// just started, and the kind of a CRD that has just been made, both take a moment to appear.
var passing = regexp.MustCompile(`failed calling webhook|no matches for kind|connection refused|connection reset|connection lost|` +
	`unexpected EOF|: EOF|TLS handshake timeout|etcdserver:|unable to handle the request|[Tt]oo many requests|response status code (429|5..)`)

func transient(err error) bool {
	var status *source.StatusError
	if errors.As(err, &status) {
		return status.Code == http.StatusTooManyRequests || status.Code >= http.StatusInternalServerError
	}
	return apierrors.IsServerTimeout(err) || apierrors.IsTimeout(err) || apierrors.IsConflict(err) || passing.MatchString(err.Error())
}
