package mk8s

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/dialect"
)

const tritonAt v1alpha1.Path = "spec.provider.triton"

// The values that the format allows. The first of each range is the default.
var (
	versions = []string{"1.26.0", "1.26.4", "1.27.3", "1.28.2", "1.28.4", "1.29.7", "1.30.3", "1.31.5", "1.31.13", "1.32.1",
		"1.32.9", "1.33.5", "1.34.2", "1.35.3", "1.36.5"}
	locations       = []string{"aws-eu-central-1", "aws-us-east-2", "aws-us-west-2", "gcp-me-west1", "gcp-us-east1"}
	serviceNetworks = []string{"10.43.0.0/16", "192.168.0.0/16"}
	podNetworks     = []string{"10.42.0.0/16", "172.16.0.0/15", "172.18.0.0/15", "172.20.0.0/15", "172.22.0.0/15", "172.24.0.0/15",
		"172.26.0.0/15", "172.28.0.0/15", "172.30.0.0/15"}
)

const (
	locationTag      = v1alpha1.HostedLocationTag
	ruleAnnotation   = v1alpha1.Group + "/mk8s-firewall-"
	defaultForwarder = "/etc/resolv.conf"
	maxForwarder     = 100
)

// cluster returns nil for a cluster that is not on Triton.
func (t *translator) cluster(name string, nameAt v1alpha1.Path, about described, in spec) *v1alpha1.Cluster {
	others := given("spec.provider", in.Provider)
	for _, other := range others {
		t.Add(other, "is another provider of mk8s, and Davit runs only its Triton clusters; use %s, or Davit's own format", t.spell(tritonAt))
	}
	provider := in.Provider.Triton
	if provider == nil {
		if len(others) == 0 {
			t.Add(tritonAt, "is missing; give the cluster's Triton settings")
		}
		return nil
	}
	c := &v1alpha1.Cluster{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.KindCluster},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1alpha1.ClusterSpec{Provider: "triton", Version: in.Version, Description: about.Description},
	}
	t.origins = map[v1alpha1.Path]dialect.Origin{
		"metadata.name": t.origin(nameAt), "spec.version": t.origin("spec.version"), "spec.description": t.origin("description"),
	}
	t.from("spec", tritonAt, map[v1alpha1.Path]v1alpha1.Path{
		"triton.network": "privateNetworkId", "triton.image": "imageId", "triton.firewallEnabled": "firewallEnabled",
		"sshKeys": "sshKeys", "preInstallScript": "preInstallScript", "nodePools": "nodePools",
		"network.serviceCIDR": "networking.serviceNetwork", "network.podCIDR": "networking.podNetwork", "dns": "networking.dnsForwarder",
	})
	t.among("spec.version", in.Version, versions)
	t.tags(c, about.Tags, provider.Location)
	t.firewall(c, in.Firewall)
	t.addOns(&c.Spec, in.AddOns)
	t.networking(&c.Spec, provider.Networking)
	t.machines(&c.Spec, provider)
	t.autoscaler(&c.Spec, provider.Autoscaler)
	t.loadBalancer(&c.Spec, provider.LoadBalancer)
	t.connection(&c.Spec, provider.Connection)
	t.all.Objects = append(t.all.Objects, dialect.Object{Value: c, Source: t.index, Origins: t.origins})
	return c
}

// among checks a value whose neighbours in the list are so alike that a guess would mislead.
func (t *translator) among(at v1alpha1.Path, value string, allowed []string) bool {
	remedy := "use one of " + strings.Join(allowed, ", ")
	if t.Require(at, value, remedy) && !slices.Contains(allowed, value) {
		t.Add(at, "%q is not among this format's values; %s, or Davit's own format for any other", value, remedy)
	}
	return slices.Contains(allowed, value)
}

func (t *translator) tags(c *v1alpha1.Cluster, tags map[string]string, location string) {
	at := tritonAt.Field("location")
	if _, taken := tags[locationTag]; taken {
		t.Add(v1alpha1.Path("tags").Key(locationTag), "is where Davit keeps the location; choose another key")
	}
	if c.Spec.Tags = t.entries("spec.tags", "tags", tags); c.Spec.Tags == nil {
		c.Spec.Tags = map[string]string{}
	}
	// Upstream keeps these tags to itself, so it takes some that a machine cannot carry.
	for key, value := range tags {
		if !tagKey.MatchString(key) || value == "" || len(value) > maxTagValue {
			delete(c.Spec.Tags, key)
			t.all.Note(t.origin(v1alpha1.Path("tags").Key(key)), "is left off the machines, whose tags have keys of letters, digits, ':', '-', '_' and '.', and values of 1 to %d characters", maxTagValue)
		}
	}
	if t.among(at, location, locations) {
		c.Spec.Tags[locationTag] = location
		t.all.Note(t.origin(at), "is where the vendor would host the control plane; Davit runs its own in Triton, and keeps %s as the tag %s", location, locationTag)
	}
}

// firewall always gives a list, since a Davit cluster without one keeps the ranges that it has.
func (t *translator) firewall(c *v1alpha1.Cluster, rules []rule) {
	const field, at v1alpha1.Path = "spec.api.allowedCIDRs", "spec.firewall"
	if t.from(field, at, nil); rules == nil {
		rules = []rule{{SourceCIDR: "0.0.0.0/0"}}
	}
	faults, allowed := len(t.Problems), &c.Spec.API.AllowedCIDRs
	for i, rule := range rules {
		at := at.Index(i).Field("sourceCIDR")
		prefix, err := netip.ParsePrefix(rule.SourceCIDR)
		if address, notAddress := netip.ParseAddr(rule.SourceCIDR); notAddress == nil {
			prefix, err = address.Prefix(address.BitLen())
		}
		switch text := prefix.Masked().String(); {
		case !t.Require(at, rule.SourceCIDR, "give the range that may reach the API"):
		case err != nil:
			t.Add(at, "%q is not a range; write it as 203.0.113.0/24, or 203.0.113.7 for one address", rule.SourceCIDR)
		case !prefix.Addr().Is4():
			t.all.Note(t.origin(at), "lets nobody in, since the API has only IPv4 addresses")
		case !slices.Contains(*allowed, text):
			t.from(field.Index(len(*allowed)), at, nil)
			*allowed = append(*allowed, text)
		}
		if rule.Description != "" {
			metav1.SetMetaDataAnnotation(&c.ObjectMeta, ruleAnnotation+strconv.Itoa(i), rule.SourceCIDR+": "+rule.Description)
		}
	}
	if len(*allowed) == 0 && len(t.Problems) == faults {
		t.Add(at, "has no IPv4 range, so not even Davit could reach the API; add one, or leave it out to allow all")
	}
}

func (t *translator) addOns(spec *v1alpha1.ClusterSpec, in addOns) {
	const field, at v1alpha1.Path = "spec.mirrors.registries", "spec.addOns.registryMirror.mirrors"
	for _, addOn := range given("spec.addOns", in) {
		t.all.Note(t.origin(addOn), "is an add-on that the vendor hosts, and is not installed; Davit's own format has charts and monitoring")
	}
	for i, mirror := range in.RegistryMirror.Mirrors {
		if spec.Mirrors.Registries == nil {
			spec.Mirrors.Registries = map[string][]string{}
		}
		t.from(field.Key(mirror.Registry), at.Index(i), nil)
		spec.Mirrors.Registries[mirror.Registry] = append(spec.Mirrors.Registries[mirror.Registry], mirror.Mirrors...)
	}
}

func (t *translator) networking(spec *v1alpha1.ClusterSpec, in networking) {
	at := tritonAt.Field("networking")
	spec.Network.ServiceCIDR, spec.Network.PodCIDR = cmp.Or(in.ServiceNetwork, serviceNetworks[0]), cmp.Or(in.PodNetwork, podNetworks[0])
	t.among(at.Field("serviceNetwork"), spec.Network.ServiceCIDR, serviceNetworks)
	t.among(at.Field("podNetwork"), spec.Network.PodCIDR, podNetworks)
	if len(in.DNSForwarder) > maxForwarder {
		t.Add(at.Field("dnsForwarder"), "is longer than this format's %d characters; list fewer servers", maxForwarder)
	}
	if forwarder := strings.TrimSpace(in.DNSForwarder); forwarder != "" && forwarder != defaultForwarder {
		spec.DNS.Forwarders = strings.Fields(forwarder)
	}
}

// machines never repeats a script or a key that it refuses, since either may be the text of the wrong file.
func (t *translator) machines(spec *v1alpha1.ClusterSpec, in *triton) {
	spec.Triton.Network = t.requiredID(tritonAt.Field("privateNetworkId"), in.PrivateNetworkID)
	t.Require(tritonAt.Field("imageId"), in.ImageID, "give the id of the nodes' image")
	if spec.Triton.Image = in.ImageID; in.FirewallEnabled != nil {
		spec.Triton.FirewallEnabled = new(*in.FirewallEnabled)
	}
	// A script saved on Windows would not even find its interpreter.
	if script := strings.TrimSpace(strings.ReplaceAll(string(in.PreInstallScript), "\r\n", "\n")); strings.HasPrefix(script, "#!") {
		spec.PreInstallScript = script
	} else if script != "" {
		t.Add(tritonAt.Field("preInstallScript"), "does not start with #!; begin it with a line such as #!/bin/sh")
	}
	for i, text := range in.SSHKeys {
		key := strings.TrimSpace(string(text))
		if _, _, options, _, err := ssh.ParseAuthorizedKey([]byte(key)); err != nil || len(options) > 0 || strings.ContainsAny(key, "\r\n") {
			t.Add(tritonAt.Field("sshKeys").Index(i), "is not one public SSH key; give the one line of a .pub file")
		} else {
			spec.SSHKeys = append(spec.SSHKeys, key)
		}
	}
	for i, pool := range in.NodePools {
		spec.NodePools = append(spec.NodePools, t.pool(i, pool, in.ImageID))
	}
}
