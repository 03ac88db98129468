package gke

import (
	"cmp"
	"slices"
	"strings"

	"google.golang.org/api/container/v1"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/ipam"
	"davit.dev/davit/internal/mark"
)

// health reads the status of a cluster or of a pool.
func health(status string) v1alpha1.Health {
	known := map[string]v1alpha1.Health{
		statusRunning: v1alpha1.Ready, statusProvisioning: v1alpha1.Creating, statusReconciling: v1alpha1.Updating, statusStopping: v1alpha1.Deleting,
	}
	return cmp.Or(known[status], v1alpha1.Degraded)
}

func issues(message string, conditions []*container.StatusCondition) string {
	var texts []string
	for _, condition := range conditions {
		texts = append(texts, condition.Message)
	}
	return cmp.Or(strings.Join(texts, "; "), message)
}

func (c *cluster) serving() bool {
	return c.live != nil && slices.Contains([]string{statusRunning, statusReconciling, "DEGRADED"}, c.live.Status)
}

func (c *cluster) status() v1alpha1.Observed {
	if c.live == nil {
		if c.network != nil || len(c.identities) > 0 {
			return v1alpha1.Observed{Health: v1alpha1.Degraded, Message: "only parts of the cluster exist; apply or destroy finishes the job", Outputs: c.Outputs()}
		}
		return v1alpha1.Observed{Health: v1alpha1.Absent}
	}
	status := v1alpha1.Observed{
		Health: health(c.live.Status), Message: issues(c.live.StatusMessage, c.live.Conditions), Version: c.live.CurrentMasterVersion,
		Zones: slices.Sorted(slices.Values(c.zones)), DeletionProtection: c.live.ResourceLabels[mark.TagProtected] != "", Outputs: c.Outputs(),
	}
	for _, live := range c.live.NodePools {
		if name := c.poolOf(live); name != "" {
			cloud.ReportPool(&status, v1alpha1.ObservedPool{
				Name: name, Health: health(live.Status), Message: issues(live.StatusMessage, live.Conditions), Count: c.nodes(live), Autoscale: bounds(live),
				Version: live.Version, InstanceTypes: []string{live.Config.MachineType}, Image: live.Config.ImageType, ID: c.poolPath(live.Name),
			})
		}
	}
	return status
}

func (c *cluster) Outputs() v1alpha1.Outputs {
	out := v1alpha1.Outputs{ClusterName: c.name, Network: c.Graph.ID(c.networkKey()), Identities: map[string]string{}}
	if c.network != nil {
		out.CIDR = readStamp(c.network.Description).detail(detailCIDR)
	} else if c.wanted && c.spec.Network.Existing == nil {
		out.CIDR = cmp.Or(c.wantNetwork(network{}).cidr, c.Graph.ID(ipam.Key))
	}
	for _, key := range c.Graph.Keys(kindAccount) {
		if email := c.Graph.ID(key); email != "" {
			out.Identities[key.Name] = email
		}
	}
	live := c.current()
	if live == nil {
		return out
	}
	out.Endpoint, out.CA, out.ServiceCIDR = endpointOf(live), value(live.MasterAuth).ClusterCaCertificate, live.ServicesIpv4Cidr
	out.OIDCIssuer, out.OIDCProvider = "https://container.googleapis.com/v1/"+c.path(), value(live.WorkloadIdentityConfig).WorkloadPool
	out.Network, out.Subnets = pathOf(value(live.NetworkConfig).Network), []string{pathOf(value(live.NetworkConfig).Subnetwork)}
	return out
}
