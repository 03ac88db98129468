package aws

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"golang.org/x/time/rate"
)

const (
	attempts = 10
	// dialAttempts is low because an endpoint that cannot be reached is nearly always a wrong setting.
	dialAttempts = 2
	// EC2 refills the bucket of a typical action at this rate.
	throttledRate = 20
)

// retryer is the SDK's standard one, plus a rate limit on each operation that AWS has throttled.
// One is shared by all clusters of an account and region, as AWS's own buckets are.
type retryer struct {
	*retry.Standard
	limiters sync.Map
}

func newRetryer() *retryer {
	return &retryer{Standard: retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts, o.RateLimiter = attempts, ratelimit.None
	})}
}

func (r *retryer) IsErrorRetryable(err error) bool {
	var credentials *credentialsError
	return !errors.As(err, &credentials) && r.Standard.IsErrorRetryable(err)
}

func (r *retryer) RetryDelay(attempt int, err error) (time.Duration, error) {
	if dialFailure(err) != nil && attempt >= dialAttempts {
		return 0, err
	}
	ceiling := min(50*time.Millisecond<<attempt, 5*time.Second)
	return ceiling/2 + rand.N(ceiling/2), nil
}

func (r *retryer) GetAttemptToken(ctx context.Context) (func(error) error, error) {
	operation := awsmiddleware.GetServiceID(ctx) + ":" + awsmiddleware.GetOperationName(ctx)
	if limiter, ok := r.limiters.Load(operation); ok {
		if err := limiter.(*rate.Limiter).Wait(ctx); err != nil {
			return nil, err
		}
	}
	return func(err error) error {
		if throttled(err) {
			r.limiters.LoadOrStore(operation, rate.NewLimiter(throttledRate, throttledRate))
		}
		return nil
	}, nil
}

func throttled(err error) bool {
	return err != nil && retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool()
}

func transient(err error) bool {
	return retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool()
}

func dialFailure(err error) *net.OpError {
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		return op
	}
	return nil
}

// onlyThrottles retries no call that may have taken effect.
type onlyThrottles struct{ sdk.RetryerV2 }

func (onlyThrottles) IsErrorRetryable(err error) bool { return throttled(err) }

// once is for creates that have no idempotency token.
func once(o *ec2.Options) {
	if r, ok := o.Retryer.(sdk.RetryerV2); ok {
		o.Retryer = onlyThrottles{r}
	}
}

// Listed reads an object that a list has just shown. A NotFound may then be a stale read,
// so only one that persists counts as absence, which is a nil result.
func Listed[T any](ctx context.Context, read func() (*T, error)) (*T, error) {
	for pause := 50 * time.Millisecond; ; pause *= 2 {
		out, err := read()
		if !NotFound(err) {
			return out, err
		}
		if pause > 400*time.Millisecond {
			return nil, nil
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}
