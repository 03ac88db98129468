package eks

import (
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"k8s.io/client-go/rest"

	"davit.dev/davit/test/sim/aws/wire"
)

// The methods here take the timeline themselves.

func (s *Service) direct(region string) call {
	return call{Service: s, region: region, caller: wire.Caller{Direct: true}}
}

// Upgrade moves a control plane to a version at once and leaves its nodes, as AWS does when support ends.
func (s *Service) Upgrade(region, clusterName, version string) (err error) {
	r, err := findRelease(version)
	if err != nil {
		return err
	}
	s.timeline.Write(func() {
		var k *cluster
		if k, err = s.direct(region).cluster(&clusterName); err == nil {
			k.setRelease(r)
		}
	})
	return err
}

// Resize sets a node group's desired size at once and with no update, as an autoscaler does.
// The size must be within the group's bounds.
func (s *Service) Resize(region, clusterName, groupName string, desired int32) (err error) {
	s.timeline.Write(func() { err = s.direct(region).resize(clusterName, groupName, desired) })
	return err
}

func (c call) resize(clusterName, groupName string, desired int32) error {
	k, g, err := c.nodegroup(&clusterName, &groupName)
	if err != nil {
		return err
	}
	if g.Resources == nil {
		return inUse("Nodegroup %s has no scaling group yet", groupName)
	}
	scaling := mergeScaling(g.ScalingConfig, &types.NodegroupScalingConfig{DesiredSize: &desired})
	if err := checkScaling(scaling); err != nil {
		return err
	}
	g.ScalingConfig = scaling
	k.scale(g)
	return nil
}

// Admin returns a client configuration with every right in a cluster, whatever its access entries.
// It does not start the API server; its first request does.
func (s *Service) Admin(region, clusterName string) (config *rest.Config, err error) {
	s.timeline.Read(func() {
		var k *cluster
		if k, err = s.direct(region).cluster(&clusterName); err == nil {
			config = k.endpoint.Admin()
		}
	})
	return config, err
}
