package gke

import (
	"cmp"
	"context"
	"net/http"
	"path"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/container/v1"
	"google.golang.org/api/googleapi"

	"davit.dev/davit/internal/engine"
)

// operation is one API's way to follow its slow writes.
type operation[Op any] struct {
	refresh func(context.Context, *Op) (*Op, error)
	// outcome has to read the error, since DONE also covers failure.
	outcome func(*Op) (done bool, err error)
}

// task starts a write and waits for it. start returns no operation if there is nothing to do.
// After a failure the next call starts afresh, so a write that fails for a passing reason is repeated.
func (o operation[Op]) task(what string, start func(context.Context) (*Op, error)) engine.Task {
	var running *Op
	return func(ctx context.Context) (err error) {
		if running == nil {
			if running, err = start(ctx); running == nil {
				return err
			}
		}
		if done, _ := o.outcome(running); !done {
			now, err := o.refresh(ctx, running)
			if err != nil {
				return err
			}
			running = now
		}
		done, err := o.outcome(running)
		if !done {
			return engine.Wait("%s", what)
		}
		running = nil
		return err
	}
}

func (s *session) computeTask(what string, start func(context.Context) (*compute.Operation, error)) engine.Task {
	return operation[compute.Operation]{s.refreshCompute, computeOutcome}.task(what, start)
}

func (s *session) refreshCompute(ctx context.Context, op *compute.Operation) (*compute.Operation, error) {
	switch {
	case op.Zone != "":
		return s.compute.ZoneOperations.Get(s.project, path.Base(op.Zone), op.Name).Context(ctx).Do()
	case op.Region != "":
		return s.compute.RegionOperations.Get(s.project, path.Base(op.Region), op.Name).Context(ctx).Do()
	}
	return s.compute.GlobalOperations.Get(s.project, op.Name).Context(ctx).Do()
}

func computeOutcome(op *compute.Operation) (bool, error) {
	if op.Error == nil || len(op.Error.Errors) == 0 {
		return op.Status == "DONE", nil
	}
	first := op.Error.Errors[0]
	err := &googleapi.Error{Code: int(op.HttpErrorStatusCode), Message: first.Message, Body: first.Code}
	if op.OperationType == "delete" {
		return true, gone(err)
	}
	return true, err
}

// computeDelete is computeTask for a delete, for which absence is success.
func (s *session) computeDelete(what string, start func(context.Context) (*compute.Operation, error)) engine.Task {
	return s.computeTask(what+" to be deleted", func(ctx context.Context) (*compute.Operation, error) {
		op, err := start(ctx)
		return op, gone(err)
	})
}

func (c *cluster) gkeTask(what string, start func(context.Context) (*container.Operation, error)) engine.Task {
	refresh := func(ctx context.Context, op *container.Operation) (*container.Operation, error) {
		return c.gke.Operations.Get(c.locationPath() + "/operations/" + op.Name).Context(ctx).Do()
	}
	return operation[container.Operation]{refresh, gkeOutcome}.task(what, start)
}

func gkeOutcome(op *container.Operation) (bool, error) {
	if op.Status != "DONE" || op.Error == nil {
		return op.Status == "DONE", nil
	}
	return true, &googleapi.Error{Code: http.StatusBadRequest, Message: cmp.Or(op.Error.Message, op.StatusMessage)}
}
