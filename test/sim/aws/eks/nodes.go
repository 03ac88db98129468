package eks

import (
	"encoding/binary"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	corev1 "k8s.io/api/core/v1"

	"davit.dev/davit/test/sim/core"
	"davit.dev/davit/test/sim/kube"
)

// Instance is the EC2 instance of a node.
type Instance struct {
	ID string
	// Name is the private DNS name, and the name of the node.
	Name                    string
	Type, VPC, Subnet, Zone string
	Address                 netip.Addr
	Launched                time.Time
	Tags                    map[string]string
}

var taintEffects = map[types.TaintEffect]corev1.TaintEffect{
	types.TaintEffectNoSchedule:       corev1.TaintEffectNoSchedule,
	types.TaintEffectNoExecute:        corev1.TaintEffectNoExecute,
	types.TaintEffectPreferNoSchedule: corev1.TaintEffectPreferNoSchedule,
}

// Instances returns those of every node group in the region.
func (s *Service) Instances(region string) []Instance {
	var all []Instance
	for key, k := range s.clusters {
		for _, g := range k.groups {
			if key.region == region {
				all = append(all, g.instances...)
			}
		}
	}
	slices.SortFunc(all, func(a, b Instance) int { return strings.Compare(a.ID, b.ID) })
	return all
}

// scale brings a group to its desired size. The newest nodes go first.
func (k *cluster) scale(g *nodegroup) {
	desired := int(*g.ScalingConfig.DesiredSize)
	g.instances = g.instances[:min(desired, len(g.instances))]
	for len(g.instances) < desired {
		g.instances = append(g.instances, k.launch(g, g.subnets[len(g.instances)%len(g.subnets)]))
	}
	k.publishNodes()
}

func (k *cluster) launch(g *nodegroup, in subnet) Instance {
	// AWS keeps the first four addresses of a subnet.
	const reserved = 4
	base := in.block.Masked().Addr().As4()
	binary.BigEndian.PutUint32(base[:], binary.BigEndian.Uint32(base[:])+reserved+uint32(k.launched))
	k.launched++
	address := netip.AddrFrom4(base)
	domain := k.region + ".compute.internal"
	if k.region == "us-east-1" {
		domain = "ec2.internal"
	}
	tags := map[string]string{
		"eks:cluster-name": *k.Name, "aws:eks:cluster-name": *k.Name, "eks:nodegroup-name": *g.NodegroupName, "kubernetes.io/cluster/" + *k.Name: "owned",
		"aws:autoscaling:groupName": *g.Resources.AutoScalingGroups[0].Name, "k8s.io/cluster-autoscaler/enabled": "true", "k8s.io/cluster-autoscaler/" + *k.Name: "owned",
	}
	maps.Copy(tags, g.template.instanceTags)
	return Instance{
		ID: "i-" + core.RandomHex(17), Name: "ip-" + strings.ReplaceAll(address.String(), ".", "-") + "." + domain,
		Type: g.machine.name, VPC: in.vpc, Subnet: in.id, Zone: in.zone, Address: address, Launched: time.Now(), Tags: tags,
	}
}

func (k *cluster) hasNodes() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(k.groups)), func(g *nodegroup) bool { return len(g.instances) > 0 })
}

// publishNodes tells the cluster's API server which nodes it should have.
func (k *cluster) publishNodes() {
	var nodes []kube.Node
	for _, g := range k.groups {
		var taints []corev1.Taint
		for _, taint := range g.Taints {
			taints = append(taints, corev1.Taint{Key: *taint.Key, Value: aws.ToString(taint.Value), Effect: taintEffects[taint.Effect]})
		}
		for _, instance := range g.instances {
			labels := map[string]string{
				"eks.amazonaws.com/nodegroup": *g.NodegroupName, "eks.amazonaws.com/capacityType": string(g.CapacityType),
				corev1.LabelArchStable: g.machine.arch, corev1.LabelTopologyRegion: k.region, corev1.LabelTopologyZone: instance.Zone,
			}
			maps.Copy(labels, g.Labels)
			nodes = append(nodes, kube.Node{
				Name: instance.Name, ProviderID: "aws:///" + instance.Zone + "/" + instance.ID, Labels: labels, Taints: taints,
				InstanceType: instance.Type, CPU: g.machine.cpu, MemoryMiB: g.machine.memoryMiB,
			})
		}
	}
	k.endpoint.SetNodes(nodes)
}
