package eks

import (
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	api "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
)

// updates is the history of a cluster, a node group or an add-on.
type updates struct{ history []*types.Update }

func (u *updates) inProgress() *types.Update {
	if u == nil || len(u.history) == 0 || u.history[len(u.history)-1].Status != types.UpdateStatusInProgress {
		return nil
	}
	return u.history[len(u.history)-1]
}

// change is an update that has passed its checks.
type change struct {
	kind   types.UpdateType
	params []types.UpdateParam
	apply  func()
}

// param records a value as EKS does: scalars as text, and the rest as JSON.
func (ch *change) param(kind types.UpdateParamType, value any) {
	var text string
	switch value.(type) {
	case string, bool, int32:
		text = fmt.Sprint(value)
	default:
		text = string(encode(value))
	}
	ch.params = append(ch.params, types.UpdateParam{Type: kind, Value: &text})
}

// checkIdle refuses a call while the cluster, or the part of it in question, is being updated.
func (c call) checkIdle(k *cluster, part *updates) error {
	for _, u := range []*updates{&k.updates, part} {
		if running := u.inProgress(); running != nil {
			return inUse("Cannot %s because cluster %s currently has update %s in progress", c.operation, *k.Name, *running.Id)
		}
	}
	return nil
}

// start begins an update. Its change shows only once it has succeeded.
func (c call) start(u *updates, ch change, done func()) *types.Update {
	update := &types.Update{
		Id: new(uuid()), Type: ch.kind, Status: types.UpdateStatusInProgress, Params: orEmpty(ch.params), CreatedAt: now(), Errors: []types.ErrorDetail{},
	}
	u.history = append(u.history, update)
	c.later(func() {
		ch.apply()
		done()
		update.Status = types.UpdateStatusSuccessful
	})
	return update
}

// updatesOf returns the history that a call selects. A node group's updates are not the cluster's.
func (c call) updatesOf(clusterName, groupName, addonName *string) (*updates, error) {
	switch {
	case groupName != nil:
		_, g, err := c.nodegroup(clusterName, groupName)
		if err != nil {
			return nil, err
		}
		return &g.updates, nil
	case addonName != nil:
		_, a, err := c.addon(clusterName, addonName)
		if err != nil {
			return nil, err
		}
		return &a.updates, nil
	}
	k, err := c.cluster(clusterName)
	if err != nil {
		return nil, err
	}
	return &k.updates, nil
}

func (c call) describeUpdate(in *api.DescribeUpdateInput) (*api.DescribeUpdateOutput, error) {
	u, err := c.updatesOf(in.Name, in.NodegroupName, in.AddonName)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(u.history, func(update *types.Update) bool { return *update.Id == aws.ToString(in.UpdateId) })
	if i < 0 {
		return nil, notFound("No update found for ID: %s", aws.ToString(in.UpdateId))
	}
	return &api.DescribeUpdateOutput{Update: u.history[i]}, nil
}

func (c call) listUpdates(in *api.ListUpdatesInput) (*api.ListUpdatesOutput, error) {
	u, err := c.updatesOf(in.Name, in.NodegroupName, in.AddonName)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, update := range u.history {
		ids = append(ids, *update.Id)
	}
	slices.Sort(ids) // The API promises no order, so the last is not the latest.
	ids, next, err := page(c, ids, itself, in.NextToken, in.MaxResults)
	return &api.ListUpdatesOutput{UpdateIds: ids, NextToken: next}, err
}
