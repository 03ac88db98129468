package operator

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/engine"
)

const (
	normal  = corev1.EventTypeNormal
	warning = corev1.EventTypeWarning
	// maxNote is the longest message of an event.
	maxNote = 1024
)

// status is an object's status while a pass works on it.
type status struct {
	v1alpha1.Progress
	// observed holds the fields that differ by format. They stay as they are until the cluster is read again.
	observed map[string]any
	// stored is what the API server has.
	stored map[string]any
}

func readStatus(object *unstructured.Unstructured) (status, error) {
	var s status
	s.stored, _ = object.Object["status"].(map[string]any)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(s.stored, &s.Progress); err != nil {
		return s, fmt.Errorf("reading the status: %w", err)
	}
	common, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&s.Progress)
	s.observed = maps.Clone(s.stored)
	maps.DeleteFunc(s.observed, func(name string, _ any) bool { return common[name] != nil })
	return s, err
}

func (p *pass) observe(observed v1alpha1.Observed) error {
	return p.observeBefore(observed, &engine.Plan{})
}

// observeBefore takes the plan that is about to run, for a format whose status has a history.
func (p *pass) observeBefore(observed v1alpha1.Observed, next *engine.Plan) error {
	var fields any = observed
	if format := p.key.kind.dialect; format.Advance != nil {
		stored, err := json.Marshal(p.status.observed)
		if err != nil {
			return err
		}
		if next.Destroy {
			observed.Health = v1alpha1.Deleting
		}
		fields = format.Advance(p.cluster.source, stored, observed, slices.ContainsFunc(next.Changes, rollsMachines), time.Now())
	} else if format.Status != nil {
		fields = format.Status(p.cluster.source, observed)
	}
	data, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	// This decoder gives numbers the types that the stored status has.
	p.status.observed = nil
	return utiljson.Unmarshal(data, &p.status.observed)
}

// report stores the status with s as its state. It writes only what is news, so an object at rest causes no write.
func (p *pass) report(ctx context.Context, s state) error {
	before := stateOf(&p.status.Progress)
	s.set(&p.status.Progress, p.object.GetGeneration())
	p.metrics.show(p.key, p.shown, s)
	p.shown = s
	wanted, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&p.status.Progress)
	if err != nil {
		return err
	}
	maps.Copy(wanted, p.status.observed)
	if reflect.DeepEqual(wanted, p.status.stored) {
		return nil
	}
	// The worker is the status's only writer, so the one danger is another object of the same name.
	patch, err := json.Marshal([]map[string]any{
		{"op": "test", "path": "/metadata/uid", "value": p.object.GetUID()},
		{"op": "add", "path": "/status", "value": wanted},
	})
	if err != nil {
		return err
	}
	if err := p.statuses.Patch(ctx, metadataOf(p.key), client.RawPatch(types.JSONPatchType, patch)); err != nil {
		return fmt.Errorf("writing the status: %w", err)
	}
	p.status.stored = wanted
	p.announce(ctx, before, stateOf(&p.status.Progress))
	return nil
}

// announce makes an event of a new state, but not of each step of an apply.
func (p *pass) announce(ctx context.Context, before, now state) {
	stepping := now.reason == before.reason && (now.reason == reasonApplying || now.reason == reasonDestroying)
	switch {
	case now == before || stepping || now.reason == reasonPlanning:
	case now.condition == v1alpha1.ConditionStalled || now.reason == reasonStaleApproval || now.reason == reasonRetrying || now.reason == reasonUnreadable:
		p.event(ctx, warning, now.reason, now.message)
	default:
		p.event(ctx, normal, now.reason, now.message)
	}
}

// event also logs, because a namespace that is being deleted takes no events.
func (p *pass) event(ctx context.Context, kind, reason, message string) {
	p.log.Info(message, "reason", reason)
	now := metav1.Now()
	err := p.client.Create(ctx, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.key.Namespace, Name: fmt.Sprintf("%s.%x", p.key.Name, now.UnixNano())},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: p.key.kind.GroupVersion().String(), Kind: p.key.kind.Kind, Namespace: p.key.Namespace, Name: p.key.Name, UID: p.uid,
		},
		Type: kind, Reason: reason, Message: clip(message, maxNote),
		Source: corev1.EventSource{Component: component}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	})
	if err != nil && ctx.Err() == nil {
		p.log.Warn("could not record an event", "error", err)
	}
}
