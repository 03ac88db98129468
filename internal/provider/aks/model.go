package aks

import (
	"maps"
	"slices"
	"strings"

	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
)

// object is the envelope of every Azure resource.
type object[P any] struct {
	ID         string            `json:"id,omitempty"`
	Name       string            `json:"name,omitempty"`
	Type       string            `json:"type,omitempty"`
	Location   string            `json:"location,omitempty"`
	Etag       string            `json:"etag,omitempty"`
	Tags       map[string]string `json:"tags,omitzero"`
	Properties P                 `json:"properties,omitzero"`
}

// provisioned is the one property that all resources with operations share.
type provisioned struct {
	State string `json:"provisioningState,omitempty"`
}

// plain is any resource, read for its tags and state.
type plain = object[provisioned]

// The states that Davit tells apart. There are many more, and each means that an operation runs.
const (
	stateSucceeded = "Succeeded"
	stateFailed    = "Failed"
	stateCanceled  = "Canceled"
	stateCreating  = "Creating"
	stateDeleting  = "Deleting"
)

func broken(state string) bool { return state == stateFailed || state == stateCanceled }

func settled(state string) bool { return state == "" || state == stateSucceeded || broken(state) }

func phase(state string) engine.Phase {
	switch state {
	case stateCreating:
		return engine.Creating
	case stateDeleting:
		return engine.Deleting
	}
	return engine.Ready
}

// lastOperation is the field by which a plan repeats a write that failed.
func lastOperation(state string) engine.Field {
	if !broken(state) {
		state = ""
	}
	return engine.Text("lastOperation", state, engine.InPlace)
}

// val reads an optional field of the SDK's models.
func val[T any](field *T) (value T) {
	if field != nil {
		return *field
	}
	return value
}

// fill makes an optional field of the SDK's models present, and returns it.
func fill[T any](field **T) *T {
	if *field == nil {
		*field = new(T)
	}
	return *field
}

func values(items []*string) []string {
	var all []string
	for _, item := range items {
		all = append(all, val(item))
	}
	return all
}

// pointers is never nil, because only an empty list clears one.
func pointers(items []string) []*string {
	all := make([]*string, len(items))
	for i := range items {
		all[i] = &items[i]
	}
	return all
}

func valueMap(entries map[string]*string) map[string]string {
	all := make(map[string]string, len(entries))
	for key, value := range entries {
		all[key] = val(value)
	}
	return all
}

func pointerMap(entries map[string]string) map[string]*string {
	all := make(map[string]*string, len(entries))
	for key, value := range entries {
		all[key] = &value
	}
	return all
}

// respell gives a resource's tags the spelling of the wanted ones, since Azure ignores the case of keys.
func respell(all map[string]string, want cloud.Tags) map[string]string {
	spelt := make(map[string]string, len(all))
	wanted := slices.Collect(maps.Keys(want.Managed))
	for key, value := range all {
		if i := slices.IndexFunc(wanted, func(w string) bool { return strings.EqualFold(w, key) }); i >= 0 {
			key = wanted[i]
		}
		spelt[key] = value
	}
	return spelt
}

func liveTags(want cloud.Tags, all map[string]string) cloud.Tags {
	return want.Live(respell(all, want))
}

// nextTags is the whole set to write: the wanted tags over those of others, and then the record, in which "" removes.
func nextTags(want cloud.Tags, all, record map[string]string) map[string]string {
	tags := want.Over(respell(all, want))
	for key, value := range record {
		if tags[key] = value; value == "" {
			delete(tags, key)
		}
	}
	return tags
}

// flag is a true-or-false entry of a record.
func flag(set bool) string {
	if set {
		return "true"
	}
	return ""
}
