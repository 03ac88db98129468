// Package multy reads the Terraform resources of Multy.
package multy

import "davit.dev/davit/internal/dialect"

// placement says where a cluster or a network is.
type placement struct {
	Cloud        string `json:"cloud"`
	Location     string `json:"location"`
	GCPOverrides struct {
		Project string `json:"project"`
	} `json:"gcp_overrides"`
}

type cluster struct {
	dialect.Declaration
	placement
	Name             string `json:"name"`
	VirtualNetworkID string `json:"virtual_network_id"`
	ServiceCIDR      string `json:"service_cidr"`
	// Version is in Multy's API and not in its Terraform provider.
	Version         string        `json:"version"`
	DefaultNodePool *poolSettings `json:"default_node_pool"`
}

type nodePool struct {
	dialect.Declaration
	poolSettings
}

type poolSettings struct {
	ClusterID         string            `json:"cluster_id"`
	Name              string            `json:"name"`
	SubnetID          string            `json:"subnet_id"`
	StartingNodeCount int32             `json:"starting_node_count"`
	MinNodeCount      *int32            `json:"min_node_count"`
	MaxNodeCount      *int32            `json:"max_node_count"`
	VMSize            string            `json:"vm_size"`
	DiskSizeGB        int32             `json:"disk_size_gb"`
	AvailabilityZones []int             `json:"availability_zones"`
	Labels            map[string]string `json:"labels"`
	AWSOverrides      struct {
		InstanceTypes []string `json:"instance_types"`
	} `json:"aws_overrides"`
	AzureOverrides struct {
		VMSize string `json:"vm_size"`
	} `json:"azure_overrides"`
	GCPOverrides struct {
		MachineType string `json:"machine_type"`
	} `json:"gcp_overrides"`
}

type virtualNetwork struct {
	dialect.Declaration
	placement
	Name      string `json:"name"`
	CIDRBlock string `json:"cidr_block"`
}

type subnet struct {
	dialect.Declaration
	Name             string `json:"name"`
	CIDRBlock        string `json:"cidr_block"`
	VirtualNetworkID string `json:"virtual_network_id"`
}

type routeTable struct {
	dialect.Declaration
	Name             string `json:"name"`
	VirtualNetworkID string `json:"virtual_network_id"`
	Routes           []struct {
		CIDRBlock   string `json:"cidr_block"`
		Destination string `json:"destination"`
	} `json:"route"`
}

type association struct {
	dialect.Declaration
	RouteTableID string `json:"route_table_id"`
	SubnetID     string `json:"subnet_id"`
}

// providerBlock says where clusters go. Its secrets are never read.
type providerBlock struct {
	dialect.Declaration
	APIKey         dialect.Unread `json:"api_key"`
	ServerEndpoint dialect.Unread `json:"server_endpoint"`
	Version        dialect.Unread `json:"version"`
	AWS            struct {
		AccessKeyID     dialect.Unread `json:"access_key_id"`
		AccessKeySecret dialect.Unread `json:"access_key_secret"`
		SessionToken    dialect.Unread `json:"session_token"`
	} `json:"aws"`
	Azure struct {
		SubscriptionID string         `json:"subscription_id"`
		TenantID       dialect.Unread `json:"tenant_id"`
		ClientID       dialect.Unread `json:"client_id"`
		ClientSecret   dialect.Unread `json:"client_secret"`
	} `json:"azure"`
	GCP struct {
		Project     string         `json:"project"`
		Credentials dialect.Unread `json:"credentials"`
	} `json:"gcp"`
}
