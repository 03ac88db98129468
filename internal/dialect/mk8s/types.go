// Package mk8s reads the managed Kubernetes clusters of Control Plane that run on Triton.
package mk8s

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/internal/dialect"
)

// described is what every spelling has at its top.
type described struct {
	Description string            `json:"description"`
	Tags        map[string]string `json:"tags"`
}

// exported holds the fields that the vendor's API adds to what was written.
type exported struct {
	ID           dialect.Unread `json:"id"`
	Revision     dialect.Unread `json:"version"`
	Created      dialect.Unread `json:"created"`
	LastModified dialect.Unread `json:"lastModified"`
	Links        dialect.Unread `json:"links"`
	Alias        dialect.Unread `json:"alias"`
	Status       dialect.Unread `json:"status"`
}

// manifest is kind: mk8s.
type manifest struct {
	described
	exported
	Kind string `json:"kind"`
	Name string `json:"name"`
	Spec spec   `json:"spec"`
}

// custom is the resource of the vendor's Kubernetes operator.
type custom struct {
	metav1.TypeMeta `json:",inline"`
	described
	exported
	Metadata metav1.ObjectMeta `json:"metadata"`
	Org      dialect.Unread    `json:"org"`
	Spec     spec              `json:"spec"`
}

// resource is cpln_mk8s, which has the fields of spec and of spec.provider at its top.
type resource struct {
	dialect.Declaration
	described
	settings
	providers
	Name string `json:"name"`
}

type spec struct {
	settings
	Provider providers `json:"provider" hcl:""`
}

type settings struct {
	Version  string `json:"version"`
	Firewall []rule `json:"firewall"`
	AddOns   addOns `json:"addOns" hcl:"add_ons"`
}

type rule struct {
	SourceCIDR  string `json:"sourceCIDR" hcl:"source_cidr"`
	Description string `json:"description"`
}

type providers struct {
	Triton       *triton        `json:"triton" hcl:"triton_provider"`
	AWS          dialect.Unread `json:"aws" hcl:"aws_provider"`
	Azure        dialect.Unread `json:"azure" hcl:"azure_provider"`
	DigitalOcean dialect.Unread `json:"digitalocean" hcl:"digital_ocean_provider"`
	Ephemeral    dialect.Unread `json:"ephemeral" hcl:"ephemeral_provider"`
	GCP          dialect.Unread `json:"gcp" hcl:"gcp_provider"`
	Generic      dialect.Unread `json:"generic" hcl:"generic_provider"`
	Hetzner      dialect.Unread `json:"hetzner" hcl:"hetzner_provider"`
	LambdaLabs   dialect.Unread `json:"lambdalabs" hcl:"lambdalabs_provider"`
	Linode       dialect.Unread `json:"linode" hcl:"linode_provider"`
	Oblivus      dialect.Unread `json:"oblivus" hcl:"oblivus_provider"`
	Paperspace   dialect.Unread `json:"paperspace" hcl:"paperspace_provider"`
}

type addOns struct {
	RegistryMirror struct {
		Mirrors []struct {
			Registry string   `json:"registry"`
			Mirrors  []string `json:"mirrors"`
		} `json:"mirrors" hcl:"mirror"`
	} `json:"registryMirror" hcl:"registry_mirror"`
	AWSECR                dialect.Unread `json:"awsECR" hcl:"aws_ecr"`
	AWSEFS                dialect.Unread `json:"awsEFS" hcl:"aws_efs"`
	AWSELB                dialect.Unread `json:"awsELB" hcl:"aws_elb"`
	AWSWorkloadIdentity   dialect.Unread `json:"awsWorkloadIdentity" hcl:"aws_workload_identity"`
	AzureACR              dialect.Unread `json:"azureACR" hcl:"azure_acr"`
	AzureWorkloadIdentity dialect.Unread `json:"azureWorkloadIdentity" hcl:"azure_workload_identity"`
	BYOK                  dialect.Unread `json:"byok"`
	Dashboard             dialect.Unread `json:"dashboard"`
	Headlamp              dialect.Unread `json:"headlamp"`
	Kata                  dialect.Unread `json:"kata"`
	KubeVirt              dialect.Unread `json:"kubevirt"`
	LocalPathStorage      dialect.Unread `json:"localPathStorage" hcl:"local_path_storage"`
	Logs                  dialect.Unread `json:"logs"`
	Metrics               dialect.Unread `json:"metrics"`
	NodeLocalDNS          dialect.Unread `json:"nodeLocalDns" hcl:"node_local_dns"`
	NVIDIA                dialect.Unread `json:"nvidia"`
	Sysbox                dialect.Unread `json:"sysbox"`
}

type triton struct {
	Connection       connection         `json:"connection"`
	Networking       networking         `json:"networking"`
	PreInstallScript dialect.FileText   `json:"preInstallScript" hcl:"pre_install_script"`
	Location         string             `json:"location"`
	LoadBalancer     *loadBalancer      `json:"loadBalancer" hcl:"load_balancer"`
	PrivateNetworkID string             `json:"privateNetworkId" hcl:"private_network_id"`
	FirewallEnabled  *bool              `json:"firewallEnabled" hcl:"firewall_enabled"`
	NodePools        []pool             `json:"nodePools" hcl:"node_pool"`
	ImageID          string             `json:"imageId" hcl:"image_id"`
	SSHKeys          []dialect.FileText `json:"sshKeys" hcl:"ssh_keys"`
	Autoscaler       autoscaler         `json:"autoscaler"`
}

type connection struct {
	URL                  string `json:"url"`
	Account              string `json:"account"`
	User                 string `json:"user"`
	PrivateKeySecretLink string `json:"privateKeySecretLink" hcl:"private_key_secret_link"`
}

type networking struct {
	ServiceNetwork string `json:"serviceNetwork" hcl:"service_network"`
	PodNetwork     string `json:"podNetwork" hcl:"pod_network"`
	DNSForwarder   string `json:"dnsForwarder" hcl:"dns_forwarder"`
}

type loadBalancer struct {
	Manual  *manual   `json:"manual"`
	Gateway *struct{} `json:"gateway"`
	None    *struct{} `json:"none"`
}

type manual struct {
	PackageID         string            `json:"packageId" hcl:"package_id"`
	ImageID           string            `json:"imageId" hcl:"image_id"`
	PublicNetworkID   string            `json:"publicNetworkId" hcl:"public_network_id"`
	PrivateNetworkIDs []string          `json:"privateNetworkIds" hcl:"private_network_ids"`
	Metadata          map[string]string `json:"metadata"`
	Tags              map[string]string `json:"tags"`
	Logging           struct {
		NodePort       *int32 `json:"nodePort" hcl:"node_port"`
		ExternalSyslog string `json:"externalSyslog" hcl:"external_syslog"`
	} `json:"logging"`
	Count             *int32 `json:"count"`
	CNSInternalDomain string `json:"cnsInternalDomain" hcl:"cns_internal_domain"`
	CNSPublicDomain   string `json:"cnsPublicDomain" hcl:"cns_public_domain"`
}

type pool struct {
	Name              string            `json:"name"`
	Labels            map[string]string `json:"labels"`
	Taints            []taint           `json:"taints" hcl:"taint"`
	PackageID         string            `json:"packageId" hcl:"package_id"`
	OverrideImageID   string            `json:"overrideImageId" hcl:"override_image_id"`
	PublicNetworkID   string            `json:"publicNetworkId" hcl:"public_network_id"`
	PrivateNetworkIDs []string          `json:"privateNetworkIds" hcl:"private_network_ids"`
	TritonTags        map[string]string `json:"tritonTags" hcl:"triton_tags"`
	MinSize           *int32            `json:"minSize" hcl:"min_size"`
	MaxSize           *int32            `json:"maxSize" hcl:"max_size"`
	MaxPods           *int32            `json:"maxPods" hcl:"max_pods"`
}

type taint struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Effect string `json:"effect"`
}

type autoscaler struct {
	Expander             []string `json:"expander"`
	UnneededTime         string   `json:"unneededTime" hcl:"unneeded_time"`
	UnreadyTime          string   `json:"unreadyTime" hcl:"unready_time"`
	UtilizationThreshold *float64 `json:"utilizationThreshold" hcl:"utilization_threshold"`
}
