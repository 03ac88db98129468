package v1alpha1

// HostedLocationTag keeps the location of a cluster that was written in the mk8s format.
const HostedLocationTag = "mk8s-location"

// Triton holds the settings that only Triton has. Images, packages and networks are given by id or by name.
// A pool's package is its one entry of instanceTypes, its own image is image.id, and its Triton tags are tags.
type Triton struct {
	// The private network of all machines; for a new cluster, the account's default. Sticky, fixed.
	Network string `json:"network,omitempty"`
	// The control plane's public network; for a new cluster, the first in the datacenter. Sticky.
	PublicNetwork string `json:"publicNetwork,omitempty"`
	// The machines' image, a Debian or Ubuntu one for bhyve or KVM; for a new cluster, the newest ubuntu-24.04.
	// A change replaces the machines. Sticky.
	Image string `json:"image,omitempty"`
	// Whether Triton's firewall guards the machines. Reset to true.
	FirewallEnabled *bool `json:"firewallEnabled,omitempty"`
	// Ranges that the firewall treats as part of the cluster, such as those of machines added with davit join. Reset to none.
	// +kubebuilder:validation:items:Pattern=`^([0-9]{1,3}\.){3}[0-9]{1,3}/([0-9]|[12][0-9]|3[0-2])$`
	TrustedCIDRs []string `json:"trustedCIDRs,omitempty"`
	// What serves Services of type LoadBalancer. Reset to none.
	// +optional
	LoadBalancer TritonLoadBalancer `json:"loadBalancer,omitzero"`
	// The sub-user as whom controllers in the cluster call Triton. Autoscaling and manual balancers need it. Reset to none.
	Controller *TritonController `json:"controller,omitempty"`
}

// TritonController is a sub-user and its key.
type TritonController struct {
	// The sub-user's login.
	User string `json:"user"`
	// Its private SSH key, with no passphrase.
	Key SecretRef `json:"key"`
}

// TritonLoadBalancer chooses what serves Services of type LoadBalancer. At most one of manual, gateway and none is set.
// +kubebuilder:validation:XValidation:rule="[has(self.manual), has(self.gateway), has(self.none)].filter(given, given).size() <= 1",message="manual, gateway and none exclude each other; keep one"
type TritonLoadBalancer struct {
	// Moirai machines in front of the nodes. Reset to none.
	Manual *TritonManual `json:"manual,omitempty"`
	// No further machines: the nodes answer on their own addresses. Reset to none.
	Gateway *TritonGateway `json:"gateway,omitempty"`
	// Nothing: such Services stay pending. The same as leaving all three out.
	None *TritonNoBalancer `json:"none,omitempty"`
	// The ranges that may reach the Services. Reset to all.
	// +kubebuilder:validation:items:Pattern=`^([0-9]{1,3}\.){3}[0-9]{1,3}/([0-9]|[12][0-9]|3[0-2])$`
	AllowedCIDRs []string `json:"allowedCIDRs,omitempty"`
	// The image of the controller that serves the Services. Reset to that of this release.
	ControllerImage string `json:"controllerImage,omitempty"`
}

// TritonNoBalancer has no settings.
type TritonNoBalancer struct{}

// TritonGateway serves Services on the nodes' own addresses.
type TritonGateway struct {
	// The TCP ports that Services may take, which the firewall opens on the workers. Reset to 80 and 443.
	// +kubebuilder:validation:MaxItems=24
	Ports []int32 `json:"ports,omitempty"`
}

// TritonManual describes the Moirai machines. A change of package, image or network replaces them.
type TritonManual struct {
	// Their package.
	Package string `json:"package"`
	// The Moirai image.
	Image string `json:"image"`
	// The network on which traffic enters.
	PublicNetwork string `json:"publicNetwork"`
	// Private networks beside the cluster's own. Reset to none.
	PrivateNetworks []string `json:"privateNetworks,omitempty"`
	// The number of machines, from 1 to 3. Reset to 1.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=3
	Count int32 `json:"count,omitempty"`
	// Further metadata, which anyone who can list machines can read. Owned set.
	Metadata map[string]string `json:"metadata,omitempty"`
	// Tags, over the cluster's. Owned set.
	Tags map[string]string `json:"tags,omitempty"`
	// The CNS zone in which the balancers look up the nodes.
	CNSInternalDomain string `json:"cnsInternalDomain"`
	// The CNS zone in which clients look up the balancers.
	CNSPublicDomain string `json:"cnsPublicDomain"`
	// Where the balancers send their logs.
	// +optional
	Logging TritonLogging `json:"logging,omitzero"`
}

// TritonLogging names the receivers of the balancers' logs. Both may be set.
type TritonLogging struct {
	// The UDP node port of a syslog Service in the cluster. Reset to none.
	// +kubebuilder:validation:Minimum=30000
	// +kubebuilder:validation:Maximum=65535
	NodePort int32 `json:"nodePort,omitempty"`
	// A syslog server, as HOST:PORT. Reset to none.
	ExternalSyslog string `json:"externalSyslog,omitempty"`
}

// TritonPool holds the pool settings that only Triton has.
type TritonPool struct {
	// A network that gives each node a public address. A change replaces the pool. Reset to none.
	PublicNetwork string `json:"publicNetwork,omitempty"`
	// Private networks beside the cluster's own. A change replaces the pool. Reset to none.
	PrivateNetworks []string `json:"privateNetworks,omitempty"`
}

// TritonConnection is the way into one Triton datacenter. The private SSH key is the ProviderConfig's credentials.
type TritonConnection struct {
	// The URL of CloudAPI; by default TRITON_URL.
	URL string `json:"url,omitempty"`
	// The account's login; by default TRITON_ACCOUNT.
	Account string `json:"account,omitempty"`
	// A sub-user's login; by default TRITON_USER, unless account is set.
	User string `json:"user,omitempty"`
}
