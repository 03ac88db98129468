package eks

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	api "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"davit.dev/davit/test/sim/aws/wire"
)

const (
	lastAL2Minor        = 32
	firstAL2023Default  = 30
	imageDate           = "20251217"
	bottlerocketRelease = "1.52.0-b7ac6e1a"
)

// template is what EKS reads from one version of a launch template. It is zero for a group without one.
type template struct {
	reference                     *types.LaunchTemplateSpecification
	image, instanceType, userData string
	securityGroups                []string
	instanceTags                  map[string]string
}

// machine is an instance type.
type machine struct {
	name, arch     string
	cpu, memoryMiB int
}

func (c call) readTemplate(spec *types.LaunchTemplateSpecification, vpc string) (template, error) {
	if (spec.Id == nil) == (spec.Name == nil) {
		return template{}, invalid("Either provide launch template ID or launch template name in the request.")
	}
	param, value := "LaunchTemplateId", spec.Id
	if spec.Name != nil {
		param, value = "LaunchTemplateName", spec.Name
	}
	root, err := c.ec2("DescribeLaunchTemplateVersions", param, *value, "LaunchTemplateVersion.1", cmp.Or(aws.ToString(spec.Version), "$Default"))
	if wire.Code(err) != "" {
		return template{}, invalid("Launch template could not be found : %v", err)
	} else if err != nil {
		return template{}, err
	}
	version := root.At("launchTemplateVersionSet", "item")
	data := version.At("launchTemplateData")
	switch {
	case data.At("iamInstanceProfile") != nil:
		return template{}, invalid("Launch template %s should not specify an instance profile. The noderole in your request will be used to construct an instance profile.", *value)
	case data.Find("subnetId") != nil:
		return template{}, invalid("Launch template %s should not specify a subnet. The subnets in your request will be used.", *value)
	case data.At("instanceMarketOptions") != nil && data.Get("instanceMarketOptions", "marketType") != "capacity-block":
		return template{}, invalid("Launch template %s should not request Spot instances. Use capacityType.", *value)
	}
	t := template{
		reference: &types.LaunchTemplateSpecification{Id: new(version.Get("launchTemplateId")), Name: new(version.Get("launchTemplateName")), Version: new(version.Get("versionNumber"))},
		image:     data.Get("imageId"), instanceType: data.Get("instanceType"), userData: data.Get("userData"), instanceTags: map[string]string{},
	}
	for _, group := range slices.Concat(data.Items("securityGroupIdSet"), data.Items("networkInterfaceSet", "item", "groupSet")) {
		t.securityGroups = append(t.securityGroups, group.Text)
	}
	for _, spec := range data.Items("tagSpecificationSet") {
		for _, tag := range spec.Items("tagSet") {
			if spec.Get("resourceType") == "instance" {
				t.instanceTags[tag.Get("key")] = tag.Get("value")
			}
		}
	}
	return t, c.checkSecurityGroups(t.securityGroups, vpc)
}

// checkUserData requires the form that EKS can merge its own into.
func (t template) checkUserData(ami types.AMITypes) error {
	text, err := base64.StdEncoding.DecodeString(t.userData)
	if t.userData != "" && strings.HasPrefix(string(ami), "AL2") && (err != nil || !strings.Contains(strings.ToLower(string(text)), "multipart/mixed")) {
		return invalid("User data was not in the MIME multipart format.")
	}
	return nil
}

// chooseMachines settles a new group's launch template, image, version and instance types.
func (c call) chooseMachines(k *cluster, g *nodegroup, in *api.CreateNodegroupInput) (err error) {
	if in.LaunchTemplate == nil {
		g.DiskSize = cmp.Or(in.DiskSize, new(int32(20)))
	} else if g.template, err = c.readTemplate(in.LaunchTemplate, *k.ResourcesVpcConfig.VpcId); err != nil {
		return err
	}
	custom := g.template.image != ""
	switch {
	case in.LaunchTemplate != nil && in.DiskSize != nil:
		return invalid("Disk size must be specified within the launch template.")
	case in.LaunchTemplate != nil && in.RemoteAccess != nil:
		return invalid("Remote access configuration cannot be specified with a launch template.")
	case g.template.instanceType != "" && len(in.InstanceTypes) > 0:
		return invalid("Cannot specify instance types in launch template and API request")
	case custom && (in.Version != nil || in.ReleaseVersion != nil || cmp.Or(in.AmiType, types.AMITypesCustom) != types.AMITypesCustom):
		return invalid("You cannot specify an AMI type, version or release version when the launch template specifies an image id.")
	case !custom && in.AmiType == types.AMITypesCustom:
		return invalid("The AMI type CUSTOM needs a launch template with an image id.")
	case custom:
		g.AmiType = types.AMITypesCustom
	case k.release.minor < firstAL2023Default:
		g.AmiType = cmp.Or(in.AmiType, types.AMITypesAl2X8664)
	default:
		g.AmiType = cmp.Or(in.AmiType, types.AMITypesAl2023X8664Standard)
	}
	if len(in.InstanceTypes) > 0 {
		g.InstanceTypes = in.InstanceTypes
	} else if g.template.instanceType == "" {
		g.InstanceTypes = []string{"t3.medium"}
	}
	image, err := c.chooseImage(k, g, g.template, aws.ToString(in.Version), aws.ToString(in.ReleaseVersion))
	if err == nil {
		g.run(image)
	}
	return err
}

// image is all that a version update can change.
type image struct {
	template       template
	machine        machine
	release        release
	releaseVersion string
}

func (g *nodegroup) run(i image) {
	g.template, g.machine, g.release = i.template, i.machine, i.release
	g.LaunchTemplate, g.Version, g.ReleaseVersion = i.template.reference, new(i.release.version()), &i.releaseVersion
}

// chooseImage defaults to the control plane's version, and to that version's latest image.
func (c call) chooseImage(k *cluster, g *nodegroup, t template, version, releaseVersion string) (image, error) {
	r, err := findRelease(cmp.Or(version, *k.Version))
	if err != nil {
		return image{}, err
	}
	ami := string(g.AmiType)
	chosen := image{template: t, release: r, releaseVersion: cmp.Or(t.image, releaseVersion, r.patchVersion()+"-"+imageDate)}
	switch behind := k.release.minor - r.minor; {
	case behind < 0 || behind > maxSkew:
		return image{}, invalid("Nodegroup Kubernetes version %s is not supported by the cluster's version %s", r.version(), *k.Version)
	case strings.HasPrefix(ami, "AL2_") && r.minor > lastAL2Minor:
		return image{}, invalid("AMI Type %s is only supported for kubernetes versions 1.32 or earlier", ami)
	case strings.HasPrefix(ami, "BOTTLEROCKET"):
		chosen.releaseVersion = cmp.Or(releaseVersion, bottlerocketRelease)
	case strings.HasPrefix(ami, "AL2") && !strings.HasPrefix(chosen.releaseVersion, r.version()+"."):
		return image{}, invalid("Requested release version %s is not valid for kubernetes version %s.", releaseVersion, r.version())
	}
	instanceTypes := g.InstanceTypes
	if len(instanceTypes) == 0 {
		instanceTypes = []string{t.instanceType}
	}
	for _, name := range slices.Backward(instanceTypes) {
		if chosen.machine, err = c.machine(name); err != nil {
			return image{}, err
		}
		if g.AmiType != types.AMITypesCustom && strings.Contains(ami, "ARM_64") != (chosen.machine.arch == "arm64") {
			return image{}, invalid("[%s] is not a valid instance type for requested amiType %s", name, ami)
		}
	}
	return chosen, t.checkUserData(g.AmiType)
}

func (c call) machine(name string) (machine, error) {
	found, err := c.lookUp("DescribeInstanceTypes", "InstanceType", "instanceTypeSet", []string{name})
	if err != nil || len(found) != 1 {
		return machine{}, cmp.Or(err, invalid("The instance type %q does not exist", name))
	}
	m := machine{name: name, arch: "amd64"}
	if found[0].At("processorInfo").Mentions("arm64") {
		m.arch = "arm64"
	}
	// A size that cannot be read stays zero, which gives a node the default.
	m.cpu, _ = strconv.Atoi(found[0].Get("vCpuInfo", "defaultVCpus"))
	m.memoryMiB, _ = strconv.Atoi(found[0].Get("memoryInfo", "sizeInMiB"))
	return m, nil
}
