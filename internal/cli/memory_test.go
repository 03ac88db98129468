package cli

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/lease"
	"davit.dev/davit/internal/mark"
	"davit.dev/davit/internal/provider"
)

// memory is a provider whose clusters are sets of pool names. It brings about, at an exact moment,
// what a real one does by chance: failures, blind spots and the writes of others.
type memory struct {
	// What the tests do not reach is left to these.
	provider.Provider
	provider.Session
	provider.Access
	lease.Store

	mu    sync.Mutex
	pools map[string][]string
	// blind hides the pools, and healing ends that with the first write.
	blind, healing bool
	// beforeLease runs between the plan and the lease.
	beforeLease func()
}

type nothing struct{}

func (nothing) Fields() []engine.Field { return nil }

func (m *memory) Name() string                                 { return "memory" }
func (m *memory) Validate(*v1alpha1.Cluster) v1alpha1.Problems { return nil }
func (m *memory) Used() bool                                   { return false }
func (m *memory) Outputs() v1alpha1.Outputs                    { return v1alpha1.Outputs{} }
func (m *memory) Leases() lease.Store                          { return m }

func (m *memory) Connect(context.Context, provider.Scope) (provider.Session, error) { return m, nil }

func (m *memory) Caller(context.Context) (provider.Caller, error) {
	return provider.Caller{Account: "one", Identity: "tester"}, nil
}

func (m *memory) Neighbours(context.Context, mark.Identity, time.Time) ([]mark.Identity, error) {
	return nil, nil
}

func (m *memory) List(context.Context) ([]provider.Summary, error) {
	return []provider.Summary{{Name: "twice", Owner: "ann"}, {Name: "twice", Owner: "bob"}, {Name: "once", Owner: "ann"}}, nil
}

func (m *memory) Create(context.Context, string, lease.Record) (string, error) {
	if m.beforeLease != nil {
		m.beforeLease()
	}
	return "handle", nil
}

func (m *memory) Delete(context.Context, string, lease.Record) error { return nil }

func (m *memory) write(change func()) []engine.Task {
	return []engine.Task{func(context.Context) error {
		m.mu.Lock()
		defer m.mu.Unlock()
		change()
		m.blind = m.blind && !m.healing
		return nil
	}}
}

func (m *memory) Observe(_ context.Context, request provider.Request) (*provider.Observation, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	name, g := request.Cluster.Name, &engine.Graph{}
	if name == "unreadable" {
		return nil, errors.New("access denied")
	}
	add := func(key engine.Key, wanted, exists bool, create, remove func()) {
		r := engine.Resource[nothing]{Key: key,
			Create: func() []engine.Task { return m.write(create) },
			Delete: func(engine.Live[nothing]) []engine.Task { return m.write(remove) }}
		if wanted && request.Goal == provider.Apply {
			r.Want = &nothing{}
		}
		if exists {
			r.Live = []engine.Live[nothing]{{ID: key.Name}}
		}
		engine.Add(g, r)
	}
	live, exists := m.pools[name]
	plane := engine.Key{Kind: engine.KindControlPlane, Name: name}
	add(plane, true, exists, func() { m.pools[name] = slices.Clone(m.pools[name]) }, func() { delete(m.pools, name) })
	wanted := map[string]bool{}
	for _, pool := range live {
		wanted[pool] = false
	}
	for _, pool := range request.Cluster.Spec.NodePools {
		wanted[pool.Name] = true
	}
	for _, pool := range slices.Sorted(maps.Keys(wanted)) {
		key := engine.Key{Kind: engine.KindNodePool, Name: pool}
		if m.blind {
			g.Unknown(key, "no answer")
			continue
		}
		add(key, wanted[pool], slices.Contains(live, pool), func() { m.pools[name] = append(m.pools[name], pool) }, func() {
			if left, ok := m.pools[name]; ok {
				m.pools[name] = slices.DeleteFunc(left, func(other string) bool { return other == pool })
			}
		})
	}
	status := v1alpha1.Observed{Health: v1alpha1.Absent}
	if exists {
		status.Health = v1alpha1.Ready
	}
	return &provider.Observation{Graph: g, Status: status, Access: m}, nil
}
