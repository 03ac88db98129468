package eks

import (
	"maps"
	"net/http"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	api "github.com/aws/aws-sdk-go-v2/service/eks"

	"davit.dev/davit/test/sim/aws/wire"
)

var (
	tagKey   = regexp.MustCompile(`^[\p{L}\p{Z}\p{N}_.:/=+\-@]{1,128}$`)
	tagValue = regexp.MustCompile(`^[\p{L}\p{Z}\p{N}_.:/=+\-@]{0,256}$`)
)

func checkTags(tags map[string]string) error {
	if len(tags) > 50 {
		return invalid("A resource takes at most 50 tags")
	}
	for key, value := range tags {
		if !tagKey.MatchString(key) || !tagValue.MatchString(value) {
			return invalid("Tag %q: keys have 1 to 128 and values at most 256 letters, digits, spaces and _.:/=+-@", key)
		}
		if strings.HasPrefix(strings.ToLower(key), "aws:") {
			return invalid("Tag keys cannot start with the reserved prefix aws:")
		}
	}
	return nil
}

// ownTags returns a copy that is never nil: EKS shows no tags as {}.
func ownTags(given map[string]string) map[string]string {
	tags := map[string]string{}
	maps.Copy(tags, given)
	return tags
}

// tagsOf returns the live tags of the resource with this ARN.
func (c call) tagsOf(arn *string) (map[string]string, error) {
	byARN := map[string]map[string]string{}
	_, path, _ := strings.Cut(aws.ToString(arn), "/")
	name, _, _ := strings.Cut(path, "/")
	if k, err := c.cluster(&name); err == nil {
		byARN[*k.Arn] = k.Tags
		for _, g := range k.groups {
			byARN[*g.NodegroupArn] = g.Tags
		}
		for _, a := range k.addons {
			byARN[*a.AddonArn] = a.Tags
		}
		for _, e := range k.entries {
			byARN[*e.AccessEntryArn] = e.Tags
		}
		for _, a := range k.associations {
			byARN[*a.AssociationArn] = a.Tags
		}
		if p := k.identityProvider; p != nil {
			byARN[*p.IdentityProviderConfigArn] = p.Tags
		}
	}
	tags, ok := byARN[aws.ToString(arn)]
	if !ok {
		return nil, wire.Errorf(http.StatusNotFound, "NotFoundException", "Resource %s was not found", aws.ToString(arn))
	}
	return tags, nil
}

func (c call) tagResource(in *api.TagResourceInput) (*api.TagResourceOutput, error) {
	tags, err := c.tagsOf(in.ResourceArn)
	if err != nil {
		return nil, err
	}
	merged := ownTags(tags)
	maps.Copy(merged, in.Tags)
	if len(in.Tags) == 0 || checkTags(merged) != nil {
		return nil, wire.Errorf(http.StatusBadRequest, "BadRequestException", "Give at least one tag; a resource takes at most 50")
	}
	maps.Copy(tags, in.Tags)
	return &api.TagResourceOutput{}, nil
}

func (c call) untagResource(in *api.UntagResourceInput) (*api.UntagResourceOutput, error) {
	tags, err := c.tagsOf(in.ResourceArn)
	if err == nil && len(in.TagKeys) == 0 {
		err = wire.Errorf(http.StatusBadRequest, "BadRequestException", "Give at least one tag key")
	}
	for _, key := range in.TagKeys {
		delete(tags, key)
	}
	return &api.UntagResourceOutput{}, err
}

func (c call) listTags(in *api.ListTagsForResourceInput) (*api.ListTagsForResourceOutput, error) {
	tags, err := c.tagsOf(in.ResourceArn)
	return &api.ListTagsForResourceOutput{Tags: tags}, err
}
