package sim_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// recordings returns the files that match a pattern in the folder of recordings, which is not part of the repository.
func recordings(t *testing.T, pattern string) []string {
	t.Helper()
	shared := os.Getenv("DAVIT_SHARED")
	if shared == "" {
		t.Skip("set DAVIT_SHARED to the folder that holds recordings/eks")
	}
	files := must(filepath.Glob(filepath.Join(shared, "recordings", "eks", pattern)))
	if len(files) == 0 {
		t.Fatalf("no recording matches %s", pattern)
	}
	return files
}

func decoded[T any](document []byte) T {
	var value T
	err := json.Unmarshal(document, &value)
	return must(value, err)
}

func loaded[T any](file string) T { return decoded[T](must(os.ReadFile(file))) }

type shapeRef struct{ Shape string }

// model is EKS's API model.
type model struct {
	Operations map[string]struct{ Output shapeRef }
	Shapes     map[string]struct {
		Type    string
		Members map[string]shapeRef
		Member  shapeRef
	}
}

var jsonTypes = map[string]string{
	"structure": "map[string]interface {}", "map": "map[string]interface {}", "list": "[]interface {}",
	"string": "string", "boolean": "bool", "integer": "float64", "timestamp": "float64",
}

// walk notes the path of every member of a value, and whether it fits the model.
// The kinds of update and of their parameters count as part of the shape.
func (m model) walk(value any, shapeName, path string, paths map[string]bool) {
	shape, known := m.Shapes[shapeName]
	if shapeName == "UpdateType" || shapeName == "UpdateParamType" {
		path += fmt.Sprint("=", value)
	}
	paths[path] = known && fmt.Sprintf("%T", value) == jsonTypes[shape.Type]
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			m.walk(item, shape.Member.Shape, path+"[]", paths)
		}
	case map[string]any:
		for name, member := range value {
			if shape.Type == "structure" {
				m.walk(member, shape.Members[name].Shape, path+"."+name, paths)
			}
		}
	}
}

// tapReplies makes a client note the body of every reply, by operation.
func tapReplies(s site, replies map[string][]any) *eks.Client {
	tap := middleware.DeserializeMiddlewareFunc("tap", func(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
		out, metadata, err := next.HandleDeserialize(ctx, in)
		if response, ok := out.RawResponse.(*smithyhttp.Response); ok && err == nil {
			body := must(io.ReadAll(response.Body))
			err = response.Body.Close()
			response.Body = io.NopCloser(bytes.NewReader(body))
			operation := awsmiddleware.GetOperationName(ctx)
			replies[operation] = append(replies[operation], decoded[any](body))
		}
		return out, metadata, err
	})
	return eks.NewFromConfig(s.config, eks.WithAPIOptions(func(stack *middleware.Stack) error { return stack.Deserialize.Add(tap, middleware.After) }))
}

// unmatched are the recorded members that no reply of the simulator has, and why.
var unmatched = map[string]string{
	"DescribeCluster.cluster.computeConfig.nodePools[]": "Auto Mode is not simulated",
	"DescribeCluster.cluster.computeConfig.nodeRoleArn": "Auto Mode is not simulated",
	"UpdateAddon.update.updatedAt":                      "the example has a member that the API model lacks",
}

func TestEKSAgreesWithTheModelAndEveryRecording(t *testing.T) {
	m := loaded[model](recordings(t, "model-service-2.json")[0])
	s := newSite(t)
	replies := map[string][]any{}
	s.eks = tapReplies(s, replies)
	exerciseEKS(s)

	served := map[string]bool{}
	for operation, bodies := range replies {
		for _, body := range bodies {
			m.walk(body, m.Operations[operation].Output.Shape, operation, served)
		}
	}
	for path, fits := range served {
		if !fits {
			t.Errorf("%s is not in the API model with that type", path)
		}
	}

	compare := func(file, operation string, body any) {
		recorded := map[string]bool{}
		m.walk(body, m.Operations[operation].Output.Shape, operation, recorded)
		for _, path := range slices.Sorted(maps.Keys(recorded)) {
			if !served[path] && unmatched[path] == "" {
				t.Errorf("%s has %s, which the simulator never returns", filepath.Base(file), path)
			}
		}
	}
	for _, file := range recordings(t, "c7n-*/eks.*.json") {
		operation, _, _ := strings.Cut(strings.TrimPrefix(filepath.Base(file), "eks."), "_")
		body := loaded[struct{ Data map[string]any }](file).Data
		delete(body, "ResponseMetadata")
		maps.DeleteFunc(body, func(_ string, member any) bool { return member == nil })
		compare(file, operation, body)
	}
	for _, file := range recordings(t, "awscli-*.json") {
		var operation string
		for word := range strings.SplitSeq(strings.TrimSuffix(strings.TrimPrefix(filepath.Base(file), "awscli-"), ".json"), "-") {
			operation += strings.ToUpper(word[:1]) + word[1:]
		}
		for _, body := range loaded[struct{ Responses []any }](file).Responses {
			// This example shows only the result of a query for the version strings.
			if versions, ok := body.([]any); ok && operation == "DescribeAddonVersions" {
				body = map[string]any{"addons": []any{map[string]any{"addonVersions": []any{map[string]any{"addonVersion": versions[0]}}}}}
			}
			compare(file, operation, body)
		}
	}
}

// exerciseEKS calls every operation that has a recording, with the options that the recordings show.
func exerciseEKS(s site) {
	tags := map[string]string{"team": "payments"}
	cluster := s.clusterInput()
	cluster.Tags, cluster.Logging, cluster.ResourcesVpcConfig.SecurityGroupIds = tags, logs("api"), []string{*s.securityGroup(s.network, "extra")}
	cluster.ZonalShiftConfig, cluster.ComputeConfig = &types.ZonalShiftConfigRequest{Enabled: new(true)}, &types.ComputeConfigRequest{Enabled: new(false)}
	cluster.StorageConfig = &types.StorageConfigRequest{BlockStorage: &types.BlockStorage{Enabled: new(false)}}
	must(s.eks.CreateCluster(ctx, cluster))
	must(s.eks.ListClusters(ctx, &eks.ListClustersInput{}))
	must(s.eks.DescribeClusterVersions(ctx, &eks.DescribeClusterVersionsInput{}))
	for _, update := range []*types.Update{
		must(s.eks.UpdateClusterConfig(ctx, &eks.UpdateClusterConfigInput{Name: prod, ResourcesVpcConfig: &types.VpcConfigRequest{EndpointPrivateAccess: new(true)}})).Update,
		must(s.eks.UpdateClusterConfig(ctx, &eks.UpdateClusterConfigInput{Name: prod, Logging: logs("audit")})).Update,
		must(s.eks.UpdateClusterVersion(ctx, &eks.UpdateClusterVersionInput{Name: prod, Version: new("1.34")})).Update,
		must(s.eks.AssociateEncryptionConfig(ctx, &eks.AssociateEncryptionConfigInput{ClusterName: prod, EncryptionConfig: encryption})).Update,
		must(s.eks.AssociateIdentityProviderConfig(ctx, &eks.AssociateIdentityProviderConfigInput{ClusterName: prod, Tags: tags, Oidc: &types.OidcIdentityProviderConfigRequest{
			IdentityProviderConfigName: new("corp"), IssuerUrl: new("https://id.example.com"), ClientId: new("kubernetes"), RequiredClaims: tags,
			UsernameClaim: new("email"), UsernamePrefix: new("corp:"), GroupsClaim: new("groups"), GroupsPrefix: new("corp:"),
		}})).Update,
	} {
		must(s.eks.DescribeUpdate(ctx, &eks.DescribeUpdateInput{Name: prod, UpdateId: update.Id}))
	}
	s.cluster()
	must(s.eks.DescribeIdentityProviderConfig(ctx, &eks.DescribeIdentityProviderConfigInput{ClusterName: prod, IdentityProviderConfig: &types.IdentityProviderConfig{Type: new("oidc"), Name: new("corp")}}))

	role := s.role("pods", "pods.eks")
	must(s.eks.CreateAccessEntry(ctx, &eks.CreateAccessEntryInput{ClusterName: prod, PrincipalArn: role, KubernetesGroups: []string{"team"}}))
	must(s.grant(role, "Edit", "default"))
	must(s.eks.ListAccessPolicies(ctx, &eks.ListAccessPoliciesInput{}))
	must(s.eks.CreatePodIdentityAssociation(ctx, &eks.CreatePodIdentityAssociationInput{ClusterName: prod, Namespace: new("default"), ServiceAccount: new("app"), RoleArn: role}))

	group := s.groupInput("general")
	group.Labels, group.Taints = tags, []types.Taint{batchTaint}
	must(s.eks.CreateNodegroup(ctx, group))
	s.group("general")
	must(s.eks.ListNodegroups(ctx, &eks.ListNodegroupsInput{ClusterName: prod}))
	must(s.eks.UpdateNodegroupConfig(ctx, &eks.UpdateNodegroupConfigInput{
		ClusterName: prod, NodegroupName: group.NodegroupName, UpdateConfig: &types.NodegroupUpdateConfig{MaxUnavailable: new(int32(2))},
		ScalingConfig: &types.NodegroupScalingConfig{MinSize: new(int32(1)), MaxSize: new(int32(5)), DesiredSize: new(int32(2))},
		Labels:        &types.UpdateLabelsPayload{AddOrUpdateLabels: map[string]string{"a": "b"}, RemoveLabels: []string{"team"}},
		Taints:        &types.UpdateTaintsPayload{AddOrUpdateTaints: []types.Taint{{Key: new("new"), Effect: "NO_EXECUTE"}}, RemoveTaints: group.Taints},
	}))

	cni := new("vpc-cni")
	version := must(s.eks.DescribeAddonVersions(ctx, &eks.DescribeAddonVersionsInput{AddonName: cni})).Addons[0].AddonVersions[0].AddonVersion
	must(s.eks.DescribeAddonConfiguration(ctx, &eks.DescribeAddonConfigurationInput{AddonName: cni, AddonVersion: version}))
	must(s.eks.CreateAddon(ctx, &eks.CreateAddonInput{ClusterName: prod, AddonName: cni, ServiceAccountRoleArn: role, ConfigurationValues: new(externalSNAT), ResolveConflicts: "OVERWRITE",
		PodIdentityAssociations: []types.AddonPodIdentityAssociations{{ServiceAccount: new("aws-node"), RoleArn: role}}}))
	must(s.eks.UpdateAddon(ctx, &eks.UpdateAddonInput{ClusterName: prod, AddonName: cni, AddonVersion: version, ServiceAccountRoleArn: role, ConfigurationValues: new("{}"), ResolveConflicts: "PRESERVE"}))
	s.addon(*cni)
	must(s.eks.ListAddons(ctx, &eks.ListAddonsInput{ClusterName: prod}))

	must(s.eks.DeleteNodegroup(ctx, &eks.DeleteNodegroupInput{ClusterName: prod, NodegroupName: group.NodegroupName}))
	must(s.eks.DeleteCluster(ctx, &eks.DeleteClusterInput{Name: prod}))
}

type jsonSchema struct {
	Ref                     string `json:"$ref"`
	Definitions, Properties map[string]jsonSchema
	Type                    any
}

// settings lists the keys that a schema allows, with their types.
func (root jsonSchema) settings(s jsonSchema, path string) (all []string) {
	if s.Ref != "" {
		s = root.Definitions[filepath.Base(s.Ref)]
	}
	for name, inner := range s.Properties {
		all = append(all, root.settings(inner, path+"."+name)...)
	}
	all = append(all, path+":"+regexp.MustCompile(`\w+`).FindString(fmt.Sprint(s.Type)))
	slices.Sort(all)
	return all
}

func TestTheCNISchemaHasTheRecordedSettings(t *testing.T) {
	recorded := loaded[struct {
		Responses []struct{ AddonName, AddonVersion, ConfigurationSchema string }
	}](recordings(t, "awscli-describe-addon-configuration.json")[0]).Responses[0]
	c := fresh(t)
	served := must(c.eks.DescribeAddonConfiguration(ctx, &eks.DescribeAddonConfigurationInput{AddonName: &recorded.AddonName, AddonVersion: &recorded.AddonVersion}))
	got, want := decoded[jsonSchema]([]byte(*served.ConfigurationSchema)), decoded[jsonSchema]([]byte(recorded.ConfigurationSchema))
	c.equal("settings", got.settings(got, ""), want.settings(want, ""))
}
