package gke

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/container/v1"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/mark"
	"davit.dev/davit/internal/provider"
)

// sweepKey is the step between a cluster and its network. The control plane needs it, so it runs once that is gone.
var sweepKey = engine.Key{Kind: "Leftovers", Name: "cluster"}

// The notes of the token that outlives a cluster in a borrowed network until its sweep has ended.
const (
	tagNetwork = v1alpha1.MarkPrefix + "network"
	tagUID     = v1alpha1.MarkPrefix + "uid"
)

func sweepName(cluster string) string { return tokenPrefix + "sweep-" + cluster }

type leftovers struct{}

func (leftovers) Fields() []engine.Field { return nil }

// sweep finds what Kubernetes itself made in the cloud. None of that carries a label of Davit's.
type sweep struct {
	network string
	// own says that no other cluster has run in the network.
	own bool
	// uid is the start of GKE's id of the cluster, which is in the network tag of its nodes.
	uid string
}

var (
	// madeByKubernetes matches the names that its controllers give: k8s-..., k8s1-..., k8s2-... or a Service's UID.
	madeByKubernetes = regexp.MustCompile(`^(k8s[12]?-|a[0-9a-f]{31}$)`)
	// firewallOf strips from a firewall rule's name what sets it apart from that of its load balancer or health check.
	firewallOf = regexp.MustCompile(`^k8s-fw-|(-http-hc|-hc|-fw)$`)
)

// seeds picks the firewall rules and endpoint groups that are provably the cluster's.
func (s sweep) seeds(all []part) []part {
	return slices.DeleteFunc(slices.Clone(all), func(p part) bool {
		tagged := s.uid != "" && slices.ContainsFunc(p.targets, func(tag string) bool { return strings.HasSuffix(tag, "-"+s.uid+"-node") })
		return p.network != s.network || !madeByKubernetes.MatchString(p.name()) || !s.own && !tagged
	})
}

// reach adds the parts that are named after a seed or lead to one, in the order in which they can be deleted.
// The seeds come last, so that a sweep that was cut short finds the rest again.
func reach(seeds, parts []part) []part {
	names, links := map[string]bool{}, map[string]bool{}
	for _, seed := range seeds {
		name := firewallOf.ReplaceAllString(seed.name(), "")
		names[name], names[strings.TrimPrefix(name, "k8s-")], links[seed.path] = true, true, true
	}
	found := seeds
	for _, p := range slices.Backward(parts) {
		if madeByKubernetes.MatchString(p.name()) && (names[p.name()] || slices.ContainsFunc(p.uses, func(link string) bool { return links[pathOf(link)] })) {
			links[p.path], found = true, append([]part{p}, found...)
		}
	}
	return found
}

func (c *cluster) hasGuests(clusters clusterList) bool {
	for _, namesakes := range clusters {
		if slices.ContainsFunc(namesakes, func(live *container.Cluster) bool {
			return live.Network == c.networkName && !c.Owns(live.ResourceLabels)
		}) {
			return true
		}
	}
	return false
}

// findLeftovers lists the load balancers' parts only if there is a seed, which is seldom: the controllers tidy up first.
func (c *cluster) findLeftovers(ctx context.Context, s sweep, since time.Time) (found []part, volumes []string, err error) {
	all, err := c.lists.remains.Get(ctx, since)
	if err != nil {
		return nil, nil, err
	}
	volumes = all.volumes[c.name]
	if found = s.seeds(all.seeds); len(found) == 0 {
		return nil, volumes, nil
	}
	parts, err := c.lists.balancer.Get(ctx, since)
	return reach(found, parts), volumes, err
}

func (c *cluster) sweep() sweep {
	var s sweep
	if c.swept != nil {
		s = sweep{network: c.swept.Annotations[tagNetwork], uid: c.swept.Annotations[tagUID]}
	}
	if c.live != nil {
		s = sweep{network: pathOf(value(c.live.NetworkConfig).Network), uid: c.live.Id[:min(len(c.live.Id), 8)]}
	}
	if c.network != nil && !c.borrows() {
		s.network, s.own = pathOf(c.network.SelfLink), !c.sharesNetwork
	}
	return s
}

// addSweep puts the sweep into a destroy, and reports whether there are load balancers or volumes. It never deletes a volume.
func (c *cluster) addSweep(ctx context.Context) (bool, error) {
	resource := engine.Resource[leftovers]{Key: sweepKey, Needs: []engine.Key{c.networkKey(), subnetKey}}
	s := c.sweep()
	if c.request.Goal != provider.Destroy || s.network == "" {
		engine.Add(c.Graph, resource)
		return false, nil
	}
	found, volumes, err := c.findLeftovers(ctx, s, c.Since)
	if err != nil {
		return false, err
	}
	for _, p := range found {
		c.Graph.Note("the cluster made %s, which goes with it", p.path)
	}
	if len(volumes) > 0 {
		c.Graph.Note("volumes go only if their PersistentVolume says Delete; the others are kept: %s", strings.Join(volumes, ", "))
	}
	resource.Live = []engine.Live[leftovers]{{ID: "leftovers"}}
	resource.Delete = func(engine.Live[leftovers]) []engine.Task {
		return guard(c.runSweep(s), func(ctx context.Context) error {
			if c.swept == nil && !c.sweeping {
				return nil
			}
			return c.deleteToken(ctx, sweepName(c.ID), mark.TagID, c.ID)
		})
	}
	engine.Add(c.Graph, resource)
	c.sweeping = len(found) > 0 && !s.own
	return len(found)+len(volumes) > 0, nil
}

// rememberSweep records, before the cluster goes, what alone tells its leftovers from those of its neighbours.
func (c *cluster) rememberSweep(ctx context.Context) error {
	if !c.sweeping {
		return nil
	}
	s := c.sweep()
	err := c.createToken(ctx, sweepName(c.ID), map[string]string{mark.TagID: c.ID, mark.TagFormat: mark.Format, tagNetwork: s.network, tagUID: s.uid})
	if exists(err) {
		return nil
	}
	return err
}

func (c *cluster) runSweep(s sweep) engine.Task {
	var pending []engine.Task
	listed := false
	return func(ctx context.Context) error {
		if !listed {
			found, volumes, err := c.findLeftovers(ctx, s, time.Now())
			if err != nil {
				return err
			}
			for _, p := range found {
				pending = append(pending, c.computeDelete(p.name(), p.remove))
			}
			if listed = true; len(volumes) > 0 {
				fmt.Fprintf(c.request.Progress, "%s: kept volumes, which still cost money: %s\n", c.Identity.Name, strings.Join(volumes, ", "))
			}
		}
		for ; len(pending) > 0; pending = pending[1:] {
			if err := pending[0](ctx); err != nil {
				return err
			}
		}
		return nil
	}
}

func (p part) name() string { return path.Base(p.path) }
