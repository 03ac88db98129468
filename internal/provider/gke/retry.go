package gke

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	attempts = 10
	// dialAttempts is low because an endpoint that cannot be reached is nearly always a wrong setting.
	dialAttempts = 2
	// throttledRate keeps within the smallest quota that a fleet meets, Secret Manager's 600 writes a minute.
	throttledRate = 10
)

// retrier repeats calls that may pass, which Google's REST clients do not. Each of Davit's writes is safe to repeat.
// A kind of call that Google has throttled is slowed for a minute, for all clusters of the session.
type retrier struct {
	next   http.RoundTripper
	slowed sync.Map
}

type slowdown struct {
	*rate.Limiter
	until time.Time
}

func newRetrier() *retrier {
	return &retrier{next: &http.Transport{
		Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, DialContext: (&net.Dialer{Timeout: 4 * time.Second}).DialContext,
		MaxConnsPerHost: 64, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute,
		TLSHandshakeTimeout: 10 * time.Second, ResponseHeaderTimeout: time.Minute,
	}}
}

func (r *retrier) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, kind := request.Context(), request.Method+" "+request.URL.Host
	for attempt := 1; ; attempt++ {
		if slow, ok := r.slowed.Load(kind); ok && time.Now().Before(slow.(slowdown).until) {
			if err := slow.(slowdown).Wait(ctx); err != nil {
				return nil, err
			}
		}
		response, err := r.next.RoundTrip(request)
		again := err != nil && (dialFailure(err) == nil || attempt < dialAttempts)
		if err == nil && response.StatusCode >= http.StatusBadRequest {
			body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20)) // A part of an error's text will do.
			_ = response.Body.Close()
			response.Body = io.NopCloser(bytes.NewReader(body))
			if again = response.StatusCode >= http.StatusInternalServerError; throttled(response.StatusCode, string(body)) {
				again = true
				r.slow(kind)
			}
		}
		if !again || attempt == attempts || ctx.Err() != nil || request.Body != nil && request.GetBody == nil {
			return response, err
		}
		ceiling := min(50*time.Millisecond<<attempt, 5*time.Second)
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(ceiling/2 + rand.N(ceiling/2)):
		}
		if request = request.Clone(ctx); request.Body != nil {
			if request.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}

func (r *retrier) slow(kind string) {
	if slow, ok := r.slowed.Load(kind); !ok || time.Now().After(slow.(slowdown).until) {
		r.slowed.Store(kind, slowdown{rate.NewLimiter(throttledRate, 10*throttledRate), time.Now().Add(time.Minute)})
	}
}

// throttled knows that Compute answers 403 when a quota for each minute, or for operations at once, runs out.
func throttled(status int, body string) bool {
	body = strings.ToLower(body)
	return status == http.StatusTooManyRequests || status == http.StatusForbidden &&
		(strings.Contains(body, "ratelimitexceeded") || strings.Contains(body, "concurrent_operations_quota_exceeded"))
}

func dialFailure(err error) *net.OpError {
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		return op
	}
	return nil
}
