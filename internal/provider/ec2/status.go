package ec2

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/aws"
	"davit.dev/davit/internal/kubeadm"
)

// access adds what AWS made to the outputs.
type access struct {
	*kubeadm.Cluster
	c *cluster
}

func (a access) Outputs() v1alpha1.Outputs {
	c, n, out := a.c, a.c.network, a.Cluster.Outputs()
	out.ClusterName, out.Network, out.Subnets, out.PublicSubnets = c.name, n.VPC(), n.Subnets(aws.Private, n.Zones), n.Subnets(aws.Public, n.Zones)
	if n.CIDR().IsValid() {
		out.CIDR = n.CIDR().String()
	}
	out.SecurityGroups = strings.Fields(c.Graph.ID(aws.SecurityGroupKey(purposeNodes)))
	out.LoadBalancers = strings.Fields(c.balancer.Host())
	out.Identities = map[string]string{}
	for name, purpose := range map[string]string{"cluster": purposePlane, "nodes": purposeNodes} {
		if arn := c.Graph.ID(aws.RoleKey(purpose)); arn != "" {
			out.Identities[name] = arn
		}
	}
	return out
}

// The tags of a control-plane machine or of a pool's group that tell of its rollout.
const (
	tagVersion  = v1alpha1.MarkPrefix + "version"
	tagReplaces = v1alpha1.MarkPrefix + "replaces"
)

func (c *cluster) rolloutTags(replaces bool) map[string]string {
	tags := map[string]string{tagVersion: c.session.version}
	if replaces {
		tags[tagReplaces] = "true"
	}
	return tags
}

func (c *cluster) completeStatus(status *v1alpha1.Observed) {
	if status.Health == v1alpha1.Absent {
		if !c.network.Exists() && len(c.roles) == 0 {
			return
		}
		status.Health, status.Message = v1alpha1.Degraded, "only parts of the cluster exist; apply or destroy finishes the job"
		status.Outputs = access{c.kube, c}.Outputs()
	}
	status.Zones = c.network.Zones
	consider := func(at metav1.Time, tags map[string]string) {
		if status.Rollout == nil || at.After(status.Rollout.Time.Time) {
			status.Rollout = &v1alpha1.Rollout{Time: at, Version: tags[tagVersion], Replacement: tags[tagReplaces] != ""}
		}
	}
	for _, m := range kubeadm.Planes(c.kube.Live) {
		consider(metav1.NewTime(m.Created), m.Tags)
	}
	for _, g := range c.groups {
		// A further pool is no change to the cluster's own machines.
		if g.tags[tagReplaces] != "" {
			consider(metav1.NewTime(*g.CreatedTime), g.tags)
		}
	}
	for i := range status.NodePools {
		pool := &status.NodePools[i]
		pool.InstanceTypes = strings.Fields(strings.Join(pool.InstanceTypes, " "))
		for _, g := range c.groups {
			if g.of.Pool == pool.Name {
				pool.ID = *g.AutoScalingGroupName
			}
		}
	}
}
