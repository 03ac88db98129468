package ec2

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scaling "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/aws"
	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/kubeadm"
	"davit.dev/davit/internal/mark"
)

const (
	// noteWorn is the dress that all of a group's nodes have. It is written last, so a group without it is not complete.
	noteWorn = "worn"
	// The autoscaler finds a group by these tags, and learns from them what a new node would be like.
	autoscalerPrefix = "k8s.io/cluster-autoscaler/"
	tagAutoscaled    = autoscalerPrefix + "enabled"
	templateLabel    = autoscalerPrefix + "node-template/label/"
	templateTaint    = autoscalerPrefix + "node-template/taint/"
)

// group is an Auto Scaling group that carries the cluster's mark.
type group struct {
	scaling.AutoScalingGroup
	tags, notes map[string]string
	of          kubeadm.Group
}

func (s *session) listGroups(ctx context.Context) ([]scaling.AutoScalingGroup, error) {
	input := &autoscaling.DescribeAutoScalingGroupsInput{Filters: []scaling.Filter{{Name: new("tag-key"), Values: []string{mark.TagID}}}, MaxRecords: new(int32(100))}
	return aws.All(ctx, autoscaling.NewDescribeAutoScalingGroupsPaginator(s.scaling, input),
		func(page *autoscaling.DescribeAutoScalingGroupsOutput) []scaling.AutoScalingGroup {
			return page.AutoScalingGroups
		})
}

// readGroups returns the cluster's groups, the oldest first.
func (c *cluster) readGroups(ctx context.Context, since time.Time) (groups []group, err error) {
	all, err := c.session.groups.Get(ctx, since)
	for _, found := range all {
		if tags := aws.TagsOf(found.Tags, func(t scaling.TagDescription) (_, _ *string) { return t.Key, t.Value }); c.Owns(tags) {
			g := group{AutoScalingGroup: found, tags: tags, notes: Notes(tags)}
			// A group whose note is damaged has no shape, and so is replaced.
			_ = json.Unmarshal([]byte(g.notes[kubeadm.NoteGroup]), &g.of)
			g.of.Pool = cloud.KeyOf(tags).Name
			groups = append(groups, g)
		}
	}
	slices.SortStableFunc(groups, func(a, b group) int { return a.CreatedTime.Compare(*b.CreatedTime) })
	return groups, err
}

// readGroup returns a group as it is now with its machines, or nil.
func (c *cluster) readGroup(ctx context.Context, name string) (*group, []kubeadm.Machine, error) {
	groups, err := c.readGroups(ctx, time.Now())
	i := slices.IndexFunc(groups, func(g group) bool { return *g.AutoScalingGroupName == name })
	if i < 0 {
		return nil, nil, err
	}
	all, err := c.machinesOf(ctx, time.Now(), groups[i:i+1])
	return &groups[i], groups[i].members(all), err
}

// members returns the machines that stay, those that have joined before the others and the old before the new.
func (g group) members(all []kubeadm.Machine) []kubeadm.Machine {
	members := slices.DeleteFunc(kubeadm.Members(all, g.of), func(m kubeadm.Machine) bool {
		return m.Leaving() || !slices.ContainsFunc(g.Instances, func(i scaling.Instance) bool {
			return *i.InstanceId == m.ID && !strings.HasPrefix(string(i.LifecycleState), string(scaling.LifecycleStateTerminating))
		})
	})
	joined := slices.DeleteFunc(slices.Clone(members), func(m kubeadm.Machine) bool { return !m.Joined() })
	return append(joined, slices.DeleteFunc(members, kubeadm.Machine.Joined)...)
}

func (g group) bounds() *v1alpha1.Autoscale {
	if g.tags[tagAutoscaled] == "" {
		return nil
	}
	return &v1alpha1.Autoscale{Min: sdk.ToInt32(g.MinSize), Max: sdk.ToInt32(g.MaxSize)}
}

func (g group) dress(note string) kubeadm.Dress {
	return kubeadm.Machine{Notes: map[string]string{kubeadm.NoteDress: g.notes[note]}}.Dress()
}

func taintTexts(taints []v1alpha1.Taint) map[string]string {
	texts := map[string]string{}
	for _, taint := range taints {
		texts[taint.Key] = taint.Value + ":" + string(taint.Effect)
	}
	return texts
}

// autoscalerTags is empty for a pool of a fixed size.
func (c *cluster) autoscalerTags(spec *v1alpha1.NodePool) map[string]string {
	if spec.Autoscale == nil {
		return nil
	}
	tags := map[string]string{tagAutoscaled: "true", autoscalerPrefix + c.name: "owned", templateLabel + kubeadm.LabelPool: spec.Name}
	for key, value := range spec.Labels {
		tags[templateLabel+key] = value
	}
	for key, text := range taintTexts(spec.Taints) {
		tags[templateTaint+key] = text
	}
	return tags
}

// groupTags writes tags for a group. Its machines get all but the group's own records.
func groupTags(name string, tags map[string]string) (list []scaling.Tag) {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		own := strings.HasPrefix(key, autoscalerPrefix) || strings.HasPrefix(key, notePrefix) && !strings.HasPrefix(key, notePrefix+kubeadm.NoteDress)
		list = append(list, scaling.Tag{ResourceId: &name, ResourceType: new("auto-scaling-group"), Key: &key, Value: new(tags[key]), PropagateAtLaunch: new(!own)})
	}
	return list
}

func (c *cluster) groupTagger(name string) cloud.Tagger {
	api := c.session.scaling
	return cloud.Tagger{
		Set: func(ctx context.Context, tags map[string]string) error {
			return aws.Only(api.CreateOrUpdateTags(ctx, &autoscaling.CreateOrUpdateTagsInput{Tags: groupTags(name, tags)}))
		},
		Remove: func(ctx context.Context, keys []string) error {
			input := &autoscaling.DeleteTagsInput{}
			for _, key := range keys {
				input.Tags = append(input.Tags, scaling.Tag{ResourceId: &name, ResourceType: new("auto-scaling-group"), Key: &key})
			}
			return aws.Only(api.DeleteTags(ctx, input))
		},
	}
}

// mix is how a group buys its machines.
type mix struct {
	base, percent int32
	alike         bool
}

func (g group) mix() mix {
	live := mix{percent: 100, alike: g.tags[tagAlike] != ""}
	if policy := g.MixedInstancesPolicy; policy != nil && policy.InstancesDistribution != nil {
		live.base = sdk.ToInt32(policy.InstancesDistribution.OnDemandBaseCapacity)
		live.percent = sdk.ToInt32(policy.InstancesDistribution.OnDemandPercentageAboveBaseCapacity)
	}
	return live
}

const tagAlike = v1alpha1.MarkPrefix + "alike"

// kin holds the families whose machines of one size have the same CPUs, memory and architecture.
var kin = []string{
	"m5 m5a m5d m6i m6a m7i m7a", "c5 c5a c5d c6i c6a c7i c7a", "r5 r5a r5d r6i r6a r7i r7a",
	"m6g m7g m8g", "c6g c7g c8g", "r6g r7g r8g", "t3 t3a", "m4 m5 m5a m6i",
}

// alikeTypes returns the types that can stand in for one. Some may not exist, in this region or at all.
func alikeTypes(instanceType string) (alike []string) {
	family, size, _ := strings.Cut(instanceType, ".")
	i := slices.IndexFunc(kin, func(families string) bool { return slices.Contains(strings.Fields(families), family) })
	if i < 0 || strings.HasPrefix(size, "metal") {
		return nil
	}
	for other := range strings.FieldsSeq(kin[i]) {
		alike = append(alike, other+"."+size)
	}
	return alike
}
