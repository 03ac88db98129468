// Package kubeapi holds the clients through which Davit works inside a cluster.
package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptrace"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

const (
	// connectLimit is how long a cluster may take to accept a connection. A private endpoint seen from
	// outside drops packets, so only time tells that it is out of reach.
	connectLimit = 5 * time.Second
	// answerLimit leaves room for a long list over a slow link.
	answerLimit = time.Minute
)

// API is the clients of one cluster. They share one connection.
type API struct {
	kubernetes.Interface
	Config   *rest.Config
	Metadata metadata.Interface
	Dynamic  dynamic.Interface
}

// Open makes the clients. It sends nothing to the cluster.
func Open(ctx context.Context, config func(context.Context) (*rest.Config, error)) (*API, error) {
	cfg, err := config(ctx)
	if err != nil {
		return nil, err
	}
	cfg = rest.CopyConfig(cfg)
	// The server's own flow control does this job; the default of five calls a second would only add seconds.
	cfg.QPS, cfg.RateLimiter = -1, nil
	cfg.WarningHandler = rest.NoWarnings{}
	client, err := rest.HTTPClientFor(cfg)
	if err != nil {
		return nil, err
	}
	typed := rest.CopyConfig(cfg)
	typed.ContentType = runtime.ContentTypeProtobuf
	api := &API{Config: cfg}
	var errs [3]error
	api.Interface, errs[0] = kubernetes.NewForConfigAndClient(typed, client)
	api.Metadata, errs[1] = metadata.NewForConfigAndClient(cfg, client)
	api.Dynamic, errs[2] = dynamic.NewForConfigAndClient(cfg, client)
	return api, errors.Join(errs[:]...)
}

// Promptly runs a few calls, and ends them within seconds if the cluster takes no connection.
func Promptly(ctx context.Context, calls func(context.Context) error) error {
	ctx, stop := context.WithTimeoutCause(ctx, answerLimit, fmt.Errorf("the Kubernetes API did not answer within %s", answerLimit))
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(answerLimit, func() { cancel(fmt.Errorf("the Kubernetes API took no connection within %s", connectLimit)) })
	defer timer.Stop()
	err := calls(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		ConnectStart: func(_, _ string) { timer.Reset(connectLimit) },
		GotConn:      func(httptrace.GotConnInfo) { timer.Stop() },
	}))
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
