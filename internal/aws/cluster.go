package aws

import (
	"context"
	"maps"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
)

// Cluster is what every resource of one cluster needs while it is observed and changed.
type Cluster struct {
	*Account
	cloud.Cluster
}

// EC2Tagger changes the tags of any EC2 object.
func (a *Account) EC2Tagger(id string) cloud.Tagger {
	return cloud.Tagger{
		Set: func(ctx context.Context, tags map[string]string) error {
			return Only(a.EC2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{id}, Tags: TagList(tags)}))
		},
		Remove: func(ctx context.Context, keys []string) error {
			input := &ec2.DeleteTagsInput{Resources: []string{id}}
			for _, key := range keys {
				input.Tags = append(input.Tags, types.Tag{Key: &key})
			}
			return Only(a.EC2.DeleteTags(ctx, input))
		},
	}
}

// tagSpec puts the mark into an EC2 create call, with a Name for the console.
func (c *Cluster) tagSpec(kind types.ResourceType, key engine.Key, want cloud.Tags, extra ...map[string]string) []types.TagSpecification {
	name := c.Identity.Name
	if key.Name != name {
		name += "-" + key.Name
	}
	return []types.TagSpecification{{ResourceType: kind, Tags: TagList(cloud.Merge(map[string]string{"Name": name}, c.Mark(key, want, extra...)))}}
}

// TagMap reads EC2 tags.
func TagMap(tags []types.Tag) map[string]string {
	entries := make(map[string]string, len(tags))
	for _, tag := range tags {
		entries[sdk.ToString(tag.Key)] = sdk.ToString(tag.Value)
	}
	return entries
}

// TagList writes EC2 tags.
func TagList(entries map[string]string) []types.Tag {
	tags := make([]types.Tag, 0, len(entries))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		tags = append(tags, types.Tag{Key: &key, Value: new(entries[key])})
	}
	return tags
}

// TokenArgs makes the davit program print a credential for the cluster of that name, as the same caller.
func (c *Cluster) TokenArgs(name string) []string {
	args := []string{"token", c.Identity.Provider, name, "--region", c.Identity.Region}
	config := c.Scope.Config
	for _, flag := range [][2]string{{"--profile", config.Profile}, {"--assume-role", config.AssumeRole}, {"--external-id", config.ExternalID}} {
		if flag[1] != "" {
			args = append(args, flag[0]+"="+flag[1])
		}
	}
	return args
}
