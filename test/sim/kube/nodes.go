package kube

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"davit.dev/davit/internal/localplane"
)

// Node is a machine of the cloud's that has joined the cluster.
type Node struct {
	Name, ProviderID string
	Labels           map[string]string
	Taints           []corev1.Taint
	InstanceType     string
	CPU, MemoryMiB   int
}

// pool makes each node a pool of one, since the cloud and not the pool chooses its name and zone.
func (n Node) pool() localplane.Pool {
	// The default value of this label would be the node's name, which may be too long for one.
	labels := map[string]string{localplane.PoolLabel: "cloud"}
	maps.Copy(labels, n.Labels)
	return localplane.Pool{Name: n.Name, Count: 1, Labels: labels, Taints: n.Taints, InstanceType: n.InstanceType, CPU: n.CPU, MemoryMiB: n.MemoryMiB}
}

type nodeSet struct {
	wanted  atomic.Pointer[[]Node]
	changed chan struct{}

	mu     sync.Mutex
	synced *[]Node
}

// SetNodes says which nodes the cluster has from now on. It does not wait, and does not start the control plane.
func (e *Endpoint) SetNodes(nodes []Node) {
	e.nodes.wanted.Store(&nodes)
	select {
	case e.nodes.changed <- struct{}{}:
	default:
	}
}

// follow keeps the nodes right for clients that only watch.
func (s *nodeSet) follow(ctx context.Context, client kubernetes.Interface) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.changed:
			_ = s.sync(ctx, client) // The next request tries again, and reports the error.
		}
	}
}

func (s *nodeSet) sync(ctx context.Context, client kubernetes.Interface) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	wanted := s.wanted.Load()
	if wanted == s.synced {
		return nil
	}
	live, err := localplane.Nodes(ctx, client)
	if err != nil {
		return err
	}
	delete(live, "")

	var writes errgroup.Group
	writes.SetLimit(8)
	for _, node := range *wanted {
		have, pool := live[node.Name], node.pool()
		delete(live, node.Name)
		if localplane.CountReady(have) == 1 && pool.Describes(&have[0]) {
			continue
		}
		writes.Go(func() error {
			if len(have) == 0 {
				if err := register(ctx, client, node); err != nil {
					return err
				}
			}
			return localplane.SyncPool(ctx, client, pool)
		})
	}
	for name := range live {
		writes.Go(func() error { return localplane.SyncPool(ctx, client, localplane.Pool{Name: name}) })
	}
	if err := writes.Wait(); err != nil {
		return err
	}
	s.synced = wanted
	return nil
}

// register creates a node with its taints already on, so that no pod slips onto it.
func register(ctx context.Context, client kubernetes.Interface, node Node) error {
	_, err := client.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels, Annotations: map[string]string{localplane.PoolLabel: node.Name}},
		Spec:       corev1.NodeSpec{ProviderID: node.ProviderID, Taints: node.Taints},
	}, metav1.CreateOptions{})
	return err
}
