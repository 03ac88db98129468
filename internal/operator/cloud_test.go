package operator_test

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/test/sim"
)

// firstGroup reads a cluster's first node group behind the operator's back.
func (t *tenant) firstGroup(cluster string) (*types.Nodegroup, error) {
	door := eks.NewFromConfig(world.cloud.AWSDoor(t.region))
	listed, err := door.ListNodegroups(context.Background(), &eks.ListNodegroupsInput{ClusterName: &cluster})
	if err != nil || len(listed.Nodegroups) == 0 {
		return nil, fmt.Errorf("%s has no node group: %w", cluster, err)
	}
	described, err := door.DescribeNodegroup(context.Background(), &eks.DescribeNodegroupInput{ClusterName: &cluster, NodegroupName: &listed.Nodegroups[0]})
	if err != nil {
		return nil, err
	}
	return described.Nodegroup, nil
}

// resize changes the first pool as someone at the console would.
func (t *tenant) resize(cluster string, count int32) error {
	group, err := t.firstGroup(cluster)
	if err != nil {
		return err
	}
	_, err = eks.NewFromConfig(world.cloud.AWSDoor(t.region)).UpdateNodegroupConfig(context.Background(), &eks.UpdateNodegroupConfigInput{
		ClusterName: &cluster, NodegroupName: group.NodegroupName,
		ScalingConfig: &types.NodegroupScalingConfig{MinSize: &count, MaxSize: &count, DesiredSize: &count},
	})
	return err
}

// awaitRepair waits until the first pool has its count again, and the operator says so.
func (t *tenant) awaitRepair(name, cluster string, count int32) *v1alpha1.Cluster {
	t.Helper()
	t.eventually(func() string {
		group, err := t.firstGroup(cluster)
		t.must(err)
		if got := *group.ScalingConfig.DesiredSize; got != count {
			return fmt.Sprintf("the pool has %d nodes; want %d", got, count)
		}
		return ""
	})
	return t.awaitReady(name)
}

func (t *tenant) calls(operation string) int {
	return t.cloudCalls(func(call sim.Call) bool { return call.Operation == operation })
}

// awaitChecks waits until n whole drift checks have come and gone.
func (t *tenant) awaitChecks(n int) {
	t.Helper()
	want := t.calls("DescribeVpcs") + n + 1
	t.eventually(func() string {
		if t.calls("DescribeVpcs") < want {
			return "the operator does not look for drift"
		}
		return ""
	})
}
