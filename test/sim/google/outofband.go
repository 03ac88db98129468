package google

import (
	"fmt"

	"google.golang.org/api/container/v1"
	"k8s.io/client-go/rest"
)

// The methods here act on the default project. They name a cluster as LOCATION/NAME.

func (c *Cloud) onCluster(key string, do func(*project, *cluster) error) (err error) {
	p := c.project(Project)
	c.timeline.Write(func() {
		if k := p.clusters[key]; k == nil {
			err = fmt.Errorf("there is no cluster %s", key)
		} else if err = do(p, k); err == nil {
			p.publish(k)
		}
	})
	return err
}

func (c *Cloud) onPool(key, name string, do func(*project, *container.NodePool)) error {
	return c.onCluster(key, func(p *project, k *cluster) error {
		if k.pool(name) == nil {
			return fmt.Errorf("cluster %s has no pool %s", key, name)
		}
		do(p, k.pool(name))
		return nil
	})
}

// Admin returns a client configuration with every right in the cluster.
func (c *Cloud) Admin(key string) (config *rest.Config, err error) {
	err = c.onCluster(key, func(_ *project, k *cluster) error { config = k.endpoint.Admin(); return nil })
	return config, err
}

// Scale gives a pool a total of nodes, which need not be even, as the autoscaler does.
func (c *Cloud) Scale(key, pool string, total int64) error {
	return c.onPool(key, pool, func(p *project, live *container.NodePool) { p.resize(live, total) })
}

// FailPool puts a pool into the state ERROR.
func (c *Cloud) FailPool(key, pool, message string) error {
	return c.onPool(key, pool, func(_ *project, live *container.NodePool) {
		live.Status, live.Conditions = "ERROR", []*container.StatusCondition{{Code: "GCE_STOCKOUT", Message: message}}
	})
}

// Withhold takes a machine type out of a zone.
func (c *Cloud) Withhold(zone, machine string) {
	p := c.project(Project)
	c.timeline.Write(func() { p.withheld[zone+"/"+machine] = true })
}

// Unreachable names the zones that lists over several locations leave out from now on.
func (c *Cloud) Unreachable(zones ...string) {
	p := c.project(Project)
	c.timeline.Write(func() { p.unreachable = zones })
}
