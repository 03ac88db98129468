package gke

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	resourcemanager "google.golang.org/api/cloudresourcemanager/v1"
)

// policyVersion is the one that has conditions. Writing back an older one would drop them.
const policyVersion = 3

func (s *session) readPolicy(ctx context.Context) (*resourcemanager.Policy, error) {
	options := &resourcemanager.GetPolicyOptions{RequestedPolicyVersion: policyVersion}
	return s.projects.GetIamPolicy(s.project, &resourcemanager.GetIamPolicyRequest{Options: options}).Context(ctx).Do()
}

func (s *session) listRoles(ctx context.Context) (map[string][]string, error) {
	policy, err := s.readPolicy(ctx)
	if err != nil {
		return nil, err
	}
	roles := map[string][]string{}
	for _, binding := range policy.Bindings {
		for _, member := range binding.Members {
			if binding.Condition == nil {
				roles[member] = append(roles[member], binding.Role)
			}
		}
	}
	return roles, nil
}

// roleEdit changes the roles of one of Davit's service accounts in the project.
type roleEdit struct {
	member      string
	add, remove []string
	// leave removes every binding, since those of a deleted account stay behind.
	leave bool
	done  chan error
}

// policyWriter gathers the edits that arrive during one write into the next. The project has
// one policy, so a fleet that wrote it once for each cluster would mostly collide with itself.
type policyWriter struct {
	mu      sync.Mutex
	queue   []roleEdit
	writing bool
}

func (s *session) editRoles(ctx context.Context, edit roleEdit) error {
	w := &s.policy
	edit.done = make(chan error, 1)
	w.mu.Lock()
	if w.queue = append(w.queue, edit); !w.writing {
		w.writing = true
		go s.drainEdits()
	}
	w.mu.Unlock()
	select {
	case err := <-edit.done:
		return err
	case <-ctx.Done():
		// A cluster that has lost its lease must not write.
		w.mu.Lock()
		defer w.mu.Unlock()
		w.queue = slices.DeleteFunc(w.queue, func(other roleEdit) bool { return other.done == edit.done })
		return context.Cause(ctx)
	}
}

func (s *session) drainEdits() {
	for w := &s.policy; ; {
		w.mu.Lock()
		edits := w.queue
		w.queue, w.writing = nil, len(edits) > 0
		w.mu.Unlock()
		if len(edits) == 0 {
			return
		}
		s.writeEdits(edits)
	}
}

// writeEdits halves a batch that Google refuses, so that one cluster's wrong role fails no other.
func (s *session) writeEdits(edits []roleEdit) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	policy, err := s.readPolicy(ctx)
	if err == nil && applyEdits(policy, edits) {
		policy.Version = policyVersion
		err = only(s.projects.SetIamPolicy(s.project, &resourcemanager.SetIamPolicyRequest{Policy: policy}).Context(ctx).Do())
	}
	if half := len(edits) / 2; half > 0 && says(err, "invalid_argument") {
		s.writeEdits(edits[:half])
		s.writeEdits(edits[half:])
		return
	}
	for _, edit := range edits {
		edit.done <- err
	}
}

// applyEdits reports whether it changed the policy.
func applyEdits(policy *resourcemanager.Policy, edits []roleEdit) (changed bool) {
	byMember := index(edits, func(edit roleEdit) string { return edit.member })
	plain := map[string]*resourcemanager.Binding{}
	for _, binding := range policy.Bindings {
		if binding.Condition == nil {
			plain[binding.Role] = binding
		}
		binding.Members = slices.DeleteFunc(binding.Members, func(member string) bool {
			// A deleted account of the same name reads deleted:MEMBER?uid=NUMBER.
			name, _, dead := strings.Cut(strings.TrimPrefix(member, "deleted:"), "?")
			edit, edited := byMember[name]
			drop := edited && (dead || edit.leave || binding.Condition == nil && slices.Contains(edit.remove, binding.Role))
			changed = changed || drop
			return drop
		})
	}
	for _, edit := range edits {
		for _, role := range edit.add {
			if plain[role] == nil {
				plain[role] = &resourcemanager.Binding{Role: role}
				policy.Bindings = append(policy.Bindings, plain[role])
			}
			if binding := plain[role]; !slices.Contains(binding.Members, edit.member) {
				binding.Members, changed = append(binding.Members, edit.member), true
			}
		}
	}
	policy.Bindings = slices.DeleteFunc(policy.Bindings, func(binding *resourcemanager.Binding) bool { return len(binding.Members) == 0 })
	return changed
}
