package aws

import (
	"context"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"golang.org/x/sync/errgroup"
)

// balancer is a load balancer of either generation, or a target group.
type balancer struct {
	// id is an ARN, or the name of a classic load balancer.
	id, vpc     string
	classic     bool
	targetGroup bool
}

func (a *Account) listBalancers(ctx context.Context) ([]balancer, error) {
	var old, current, groups []balancer
	client := elb.NewFromConfig(a.Config)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		old, err = All(ctx, classic.NewDescribeLoadBalancersPaginator(classic.NewFromConfig(a.Config), &classic.DescribeLoadBalancersInput{}),
			func(page *classic.DescribeLoadBalancersOutput) (found []balancer) {
				for _, b := range page.LoadBalancerDescriptions {
					found = append(found, balancer{id: *b.LoadBalancerName, vpc: sdk.ToString(b.VPCId), classic: true})
				}
				return found
			})
		return err
	})
	group.Go(func() (err error) {
		current, err = All(ctx, elb.NewDescribeLoadBalancersPaginator(client, &elb.DescribeLoadBalancersInput{}),
			func(page *elb.DescribeLoadBalancersOutput) (found []balancer) {
				for _, b := range page.LoadBalancers {
					found = append(found, balancer{id: *b.LoadBalancerArn, vpc: sdk.ToString(b.VpcId)})
				}
				return found
			})
		return err
	})
	group.Go(func() (err error) {
		groups, err = All(ctx, elb.NewDescribeTargetGroupsPaginator(client, &elb.DescribeTargetGroupsInput{}),
			func(page *elb.DescribeTargetGroupsOutput) (found []balancer) {
				for _, g := range page.TargetGroups {
					found = append(found, balancer{id: *g.TargetGroupArn, vpc: sdk.ToString(g.VpcId), targetGroup: true})
				}
				return found
			})
		return err
	})
	err := group.Wait()
	// Target groups come last, because they can go only after their load balancers.
	return slices.Concat(old, current, groups), err
}

// balancerTags returns no tags for one that has just gone.
func (a *Account) balancerTags(ctx context.Context, b balancer) (map[string]string, error) {
	tags := map[string]string{}
	if b.classic {
		out, err := classic.NewFromConfig(a.Config).DescribeTags(ctx, &classic.DescribeTagsInput{LoadBalancerNames: []string{b.id}})
		if err != nil {
			return nil, Gone(out, err)
		}
		for _, description := range out.TagDescriptions {
			for _, tag := range description.Tags {
				tags[sdk.ToString(tag.Key)] = sdk.ToString(tag.Value)
			}
		}
		return tags, nil
	}
	out, err := elb.NewFromConfig(a.Config).DescribeTags(ctx, &elb.DescribeTagsInput{ResourceArns: []string{b.id}})
	if err != nil {
		return nil, Gone(out, err)
	}
	for _, description := range out.TagDescriptions {
		for _, tag := range description.Tags {
			tags[sdk.ToString(tag.Key)] = sdk.ToString(tag.Value)
		}
	}
	return tags, nil
}

func (a *Account) deleteBalancer(ctx context.Context, b balancer) error {
	switch {
	case b.classic:
		return Gone(classic.NewFromConfig(a.Config).DeleteLoadBalancer(ctx, &classic.DeleteLoadBalancerInput{LoadBalancerName: &b.id}))
	case b.targetGroup:
		return Gone(elb.NewFromConfig(a.Config).DeleteTargetGroup(ctx, &elb.DeleteTargetGroupInput{TargetGroupArn: &b.id}))
	}
	return Gone(elb.NewFromConfig(a.Config).DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerArn: &b.id}))
}
