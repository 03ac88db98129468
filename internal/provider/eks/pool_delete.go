package eks

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"

	"davit.dev/davit/internal/aws"
	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
)

func (c *cluster) deletePool(live engine.Live[pool]) []engine.Task {
	group := live.Value.live
	var tasks []engine.Task
	if group.Nodegroup != nil {
		name := live.ID
		// EKS drains too, but overrides budgets after a quarter of an hour. On destroy that is as it should be.
		if c.wanted && live.Phase != engine.Deleting {
			tasks = append(tasks, c.drainGroup(group, live.Value.maxUnavailable))
		}
		status := func(ctx context.Context) (string, error) {
			now, err := c.describeGroup(ctx, name)
			if err != nil {
				return "", err
			}
			return string(now.Status), nil
		}
		tasks = append(tasks, remove("node group "+name, status, func(ctx context.Context) error {
			return aws.Only(c.api.DeleteNodegroup(ctx, &eks.DeleteNodegroupInput{ClusterName: &c.name, NodegroupName: &name}))
		})...)
	}
	if group.ownTemplate != "" {
		tasks = append(tasks, func(ctx context.Context) error { return c.DeleteTemplate(ctx, group.ownTemplate) })
	}
	return aws.Guard(tasks...)
}

// nodesOf selects the nodes of a group.
func nodesOf(group string) string { return "eks.amazonaws.com/nodegroup=" + group }

// drainGroup needs the Kubernetes API only if the group has machines. It records the drain before it cordons them,
// so that a file which wants the group back gets it back in use.
func (c *cluster) drainGroup(group liveGroup, maxUnavailable int32) engine.Task {
	name := *group.NodegroupName
	return cloud.Drain(c.RESTConfig, nodesOf(name), maxUnavailable, func(ctx context.Context) (bool, error) {
		input := &ec2.DescribeInstancesInput{Filters: []ec2types.Filter{
			aws.Filter("tag:eks:cluster-name", c.name), aws.Filter("tag:eks:nodegroup-name", name), aws.Filter("instance-state-name", "pending", "running"),
		}}
		machines, err := aws.All(ctx, ec2.NewDescribeInstancesPaginator(c.EC2, input),
			func(page *ec2.DescribeInstancesOutput) []ec2types.Reservation { return page.Reservations })
		if len(machines) == 0 {
			return false, err
		}
		err = c.tagger(group.NodegroupArn).Set(ctx, map[string]string{tagDraining: "true"})
		return err == nil, err
	})
}
