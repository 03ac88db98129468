package mk8s

import (
	"regexp"
	"strconv"
	"strings"

	"davit.dev/davit/api/v1alpha1"
)

const (
	maxBalancers         = 3
	minNodePort, maxPort = 30000, 65535
)

var hostAndPort = regexp.MustCompile(`^[^\s:.](?:[^\s:]*[^\s:.])?:([1-9][0-9]{0,4})$`)

func (t *translator) loadBalancer(spec *v1alpha1.ClusterSpec, in *loadBalancer) {
	const field v1alpha1.Path = "spec.triton.loadBalancer"
	at, out := tritonAt.Field("loadBalancer"), &spec.Triton.LoadBalancer
	switch t.from(field, at, nil); {
	case in == nil || in.Gateway != nil && in.Manual == nil && in.None == nil:
		out.Gateway = &v1alpha1.TritonGateway{}
	case in.Gateway == nil && in.Manual == nil && in.None != nil:
		out.None = &v1alpha1.TritonNoBalancer{}
	case in.Gateway == nil && in.Manual != nil && in.None == nil:
		out.Manual = t.manual(field.Field("manual"), at.Field("manual"), in.Manual)
	default:
		t.Add(at, "needs exactly one of manual, gateway and none; write the last two with {} after them")
	}
}

func (t *translator) manual(field, at v1alpha1.Path, in *manual) *v1alpha1.TritonManual {
	t.from(field, at, map[v1alpha1.Path]v1alpha1.Path{
		"package": "packageId", "image": "imageId", "publicNetwork": "publicNetworkId", "privateNetworks": "privateNetworkIds", "count": "count",
		"cnsInternalDomain": "cnsInternalDomain", "cnsPublicDomain": "cnsPublicDomain",
		"logging.nodePort": "logging.nodePort", "logging.externalSyslog": "logging.externalSyslog",
	})
	domain := func(name, text string) string {
		t.Require(at.Field(name), text, "give the CNS zone, which triton network get lists under suffixes")
		if t.Domain(at.Field(name), text); text != "" && !strings.Contains(text, ".") {
			t.Add(at.Field(name), "%q has only one part; write the whole zone, as cns.example.com", text)
		}
		return text
	}
	out := &v1alpha1.TritonManual{
		Package:           t.requiredID(at.Field("packageId"), in.PackageID),
		Image:             t.requiredID(at.Field("imageId"), in.ImageID),
		PublicNetwork:     t.requiredID(at.Field("publicNetworkId"), in.PublicNetworkID),
		PrivateNetworks:   t.ids(at.Field("privateNetworkIds"), in.PrivateNetworkIDs),
		Count:             1,
		Metadata:          t.metadata(field.Field("metadata"), at.Field("metadata"), in.Metadata),
		Tags:              t.tritonTags(field.Field("tags"), at.Field("tags"), in.Tags),
		CNSInternalDomain: domain("cnsInternalDomain", in.CNSInternalDomain),
		CNSPublicDomain:   domain("cnsPublicDomain", in.CNSPublicDomain),
		Logging:           v1alpha1.TritonLogging{ExternalSyslog: strings.TrimSpace(in.Logging.ExternalSyslog)},
	}
	if in.Count != nil {
		out.Count = t.between(at.Field("count"), *in.Count, 1, maxBalancers)
	}
	if port := in.Logging.NodePort; port != nil {
		out.Logging.NodePort = t.between(at.Field("logging.nodePort"), *port, minNodePort, maxPort)
	}
	if syslog := out.Logging.ExternalSyslog; syslog != "" && !isHostAndPort(syslog) {
		t.Add(at.Field("logging.externalSyslog"), "%q is not a host and a port; write it as syslog.example.com:514", syslog)
	}
	return out
}

func isHostAndPort(text string) bool {
	match := hostAndPort.FindStringSubmatch(text)
	if match == nil {
		return false
	}
	_, err := strconv.ParseUint(match[1], 10, 16)
	return err == nil
}
