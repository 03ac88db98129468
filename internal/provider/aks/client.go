package aks

import (
	"context"
	"encoding/json"
	"net/http"
	"path"
	"strings"
	"sync/atomic"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	azcloud "github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"golang.org/x/time/rate"

	"davit.dev/davit/internal/engine"
)

// The API versions. That of AKS is the one of the SDK's models, so a read and a write of the whole object drop no field.
const (
	apiAKS       = "2026-01-01"
	apiNetwork   = "2025-03-01"
	apiDNS       = "2024-06-01"
	apiIdentity  = "2023-01-31"
	apiRoles     = "2022-04-01"
	apiResources = "2021-04-01"
	apiLocations = "2022-12-01"
)

// ref is a resource's id, or the path of a list, with the API version to use for it.
type ref struct{ id, version string }

func (r ref) below(segments string) ref { return ref{r.id + "/" + segments, r.version} }

// client calls Resource Manager through the SDK's pipeline. Every resource type speaks the same protocol, so one client
// serves all, and the program is spared the generated ones, of which the network's alone is larger than the rest of it.
type client struct {
	pipeline   runtime.Pipeline
	credential *credential
	endpoint   string
	// scope is what tokens for Resource Manager are asked for.
	scope string
}

func newClient(source *credential, options azcore.ClientOptions) (*client, error) {
	// Resource Manager's buckets refill at these rates.
	options.PerRetryPolicies = []policy.Policy{&limiter{reads: rate.NewLimiter(25, 100), writes: rate.NewLimiter(10, 50)}}
	// Registering a resource provider would be a write that no plan showed.
	base, err := arm.NewClient("davit", "v1.0.0", source, &arm.ClientOptions{ClientOptions: options, DisableRPRegistration: true})
	if err != nil {
		return nil, err
	}
	return &client{base.Pipeline(), source, base.Endpoint(), options.Cloud.Services[azcloud.ResourceManager].Audience + "/.default"}, nil
}

// limiter slows all clusters of a session down once Azure has throttled one.
type limiter struct {
	throttled     atomic.Bool
	reads, writes *rate.Limiter
}

func (l *limiter) Do(request *policy.Request) (*http.Response, error) {
	if l.throttled.Load() {
		bucket := l.writes
		if request.Raw().Method == http.MethodGet {
			bucket = l.reads
		}
		if err := bucket.Wait(request.Raw().Context()); err != nil {
			return nil, err
		}
	}
	response, err := request.Next()
	// The network's 429 for a resource that is still changing has no Retry-After.
	if err == nil && response.StatusCode == http.StatusTooManyRequests && response.Header.Get("Retry-After") != "" {
		l.throttled.Store(true)
	}
	return response, err
}

// call is one request.
type call struct {
	method string
	ref
	// link is a URL that Azure gave, to use in place of ref.
	link string
	// ifMatch makes a write depend on an etag, and onlyNew on absence.
	ifMatch string
	onlyNew bool
	body    any
	// into takes the answer, or that of the finished operation.
	into any
}

func (c call) action() string {
	parent, name := path.Split(c.id)
	return c.method + " " + path.Base(parent) + "/" + name
}

// operation is a write that Azure has accepted and is still carrying out.
type operation struct {
	call
	poller *runtime.Poller[json.RawMessage]
}

// send makes a call. It returns an operation only if that is still running.
func (a *client) send(ctx context.Context, c call) (*operation, error) {
	if c.link == "" {
		c.link = a.endpoint + c.id + "?api-version=" + c.version
	}
	request, err := runtime.NewRequest(ctx, c.method, c.link)
	if err == nil && c.body != nil {
		err = runtime.MarshalAsJSON(request, c.body)
	}
	if err != nil {
		return nil, err
	}
	header := request.Raw().Header
	if header.Set("Accept", "application/json"); c.onlyNew {
		header.Set("If-None-Match", "*")
	} else if c.ifMatch != "" {
		header.Set("If-Match", c.ifMatch)
	}
	response, err := a.pipeline.Do(request)
	if err != nil {
		return nil, explain(c.action(), err)
	}
	defer func() { _ = response.Body.Close() }()
	switch {
	case response.StatusCode >= http.StatusMultipleChoices:
		return nil, explain(c.action(), runtime.NewResponseError(response))
	case response.StatusCode == http.StatusAccepted || response.Header.Get("Azure-AsyncOperation") != "":
		poller, err := runtime.NewPoller[json.RawMessage](response, a.pipeline, nil)
		return &operation{c, poller}, err
	case c.into != nil:
		return nil, runtime.UnmarshalAsJSON(response, c.into)
	}
	return nil, nil
}

// do makes a call, and does not follow an operation that it starts.
func (a *client) do(ctx context.Context, c call) error {
	_, err := a.send(ctx, c)
	return err
}

// poll asks once whether the operation has ended.
func (o *operation) poll(ctx context.Context) (done bool, err error) {
	response, err := o.poller.Poll(ctx)
	if err != nil {
		return false, explain(o.action(), err)
	}
	_ = response.Body.Close()
	if !o.poller.Done() {
		return false, nil
	}
	result, err := o.poller.Result(ctx)
	if err == nil && o.into != nil && len(result) > 0 {
		err = json.Unmarshal(result, o.into)
	}
	return err == nil, explain(o.action(), err)
}

// follow is the task that starts one write and follows it to its end. start returns nil when there is nothing to wait for.
func follow(what string, start func(context.Context) (*operation, error)) engine.Task {
	var running *operation
	return func(ctx context.Context) (err error) {
		if running == nil {
			if running, err = start(ctx); running == nil || err != nil {
				running = nil
				return err
			}
		}
		if done, err := running.poll(ctx); done || err != nil {
			return err
		}
		return engine.Wait("%s", what)
	}
}

// remove is the task that deletes a resource and waits until it is gone.
func (a *client) remove(what string, r ref) engine.Task {
	task := follow(what+" to be deleted", func(ctx context.Context) (*operation, error) {
		return a.send(ctx, call{method: http.MethodDelete, ref: r})
	})
	return func(ctx context.Context) error {
		if err := task(ctx); !notFound(err) {
			return err
		}
		return nil
	}
}

// get reads one resource.
func get[T any](ctx context.Context, a *client, r ref) (*T, error) {
	found := new(T)
	if err := a.do(ctx, call{method: http.MethodGet, ref: r, into: found}); err != nil {
		return nil, err
	}
	return found, nil
}

// find is get for a resource that may be absent, which is a nil result.
func find[T any](ctx context.Context, a *client, r ref) (*T, error) {
	found, err := get[T](ctx, a, r)
	if notFound(err) {
		return nil, nil
	}
	return found, err
}

// list reads every page. It returns all items or an error, never a part.
func list[T any](ctx context.Context, a *client, r ref) ([]*T, error) {
	var all []*T
	for link := ""; ; {
		var page struct {
			Value    []*T
			NextLink string
		}
		if err := a.do(ctx, call{method: http.MethodGet, ref: r, link: link, into: &page}); err != nil {
			return nil, err
		}
		if all, link = append(all, page.Value...), page.NextLink; link == "" {
			return all, nil
		}
	}
}

// same compares ids and names as Azure does, which changes their case at will.
func same(a, b string) bool { return strings.EqualFold(a, b) }

// within reports whether an id is scope or lies below it.
func within(id, scope string) bool {
	return strings.HasPrefix(strings.ToLower(id)+"/", strings.ToLower(scope)+"/")
}
