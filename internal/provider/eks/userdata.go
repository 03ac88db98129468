package eks

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"davit.dev/davit/api/v1alpha1"
)

// boot is what a node does when it starts. Users' text goes in only as base64 or JSON, so it stays text.
// Live templates are read back by the patterns below, so their form is stored data.
type boot struct {
	maxPods int32
	sshKeys []string
	script  string
}

const (
	boundary = "DAVIT"
	// maxUserData is EC2's limit, less room for the part that EKS adds.
	maxUserData = 16<<10 - 3<<10
	scriptPath  = "/var/lib/davit-pre-install"
)

var (
	maxPodsPattern = regexp.MustCompile(`(?m)(?:"maxPods":|^max-pods = )([0-9]+)`)
	sshKeysPattern = regexp.MustCompile(`(?m)^ssh_authorized_keys: (\[.*\])$`)
	scriptPattern  = regexp.MustCompile(`(?m)^echo ([A-Za-z0-9+/=]+) \| base64 -d >` + scriptPath + `$`)
)

// userData renders the boot for an image family. join is set for an image of the user's own,
// to which EKS adds nothing, so that the node has to be told where its cluster is.
func (b boot) userData(family string, join *types.Cluster) string {
	if family == familyBottlerocket {
		if b.maxPods == 0 {
			return ""
		}
		return fmt.Sprintf("[settings.kubernetes]\nmax-pods = %d\n", b.maxPods)
	}
	var parts strings.Builder
	part := func(contentType, body string) {
		fmt.Fprintf(&parts, "--%s\nContent-Type: %s\n\n%s\n\n", boundary, contentType, body)
	}
	if b.maxPods > 0 || join != nil {
		part("application/node.eks.aws", nodeConfig(b.maxPods, join))
	}
	if len(b.sshKeys) > 0 {
		keys, _ := json.Marshal(b.sshKeys)
		part(`text/cloud-config; charset="utf-8"`, "#cloud-config\nssh_authorized_keys: "+string(keys))
	}
	if b.script != "" {
		part(`text/x-shellscript; charset="us-ascii"`, fmt.Sprintf("#!/bin/bash\nset -e\necho %s | base64 -d >%s\nchmod 700 %[2]s\n%[2]s",
			base64.StdEncoding.EncodeToString([]byte(b.script)), scriptPath))
	}
	if parts.Len() == 0 {
		return ""
	}
	return fmt.Sprintf("MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=%q\n\n%s--%s--\n", boundary, parts.String(), boundary)
}

func nodeConfig(maxPods int32, join *types.Cluster) string {
	var config struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Spec       struct {
			Cluster map[string]string           `json:"cluster,omitempty"`
			Kubelet map[string]map[string]int32 `json:"kubelet,omitempty"`
		} `json:"spec"`
	}
	config.APIVersion, config.Kind = "node.eks.aws/v1alpha1", "NodeConfig"
	if maxPods > 0 {
		config.Spec.Kubelet = map[string]map[string]int32{"config": {"maxPods": maxPods}}
	}
	if join != nil {
		config.Spec.Cluster = map[string]string{
			"name": sdk.ToString(join.Name), "apiServerEndpoint": sdk.ToString(join.Endpoint),
			"certificateAuthority": sdk.ToString(join.CertificateAuthority.Data), "cidr": sdk.ToString(join.KubernetesNetworkConfig.ServiceIpv4Cidr),
		}
	}
	data, _ := json.Marshal(config)
	return string(data)
}

// readBoot reads a launch template's user data. What it does not recognise counts as not set.
func readBoot(encoded string) boot {
	var b boot
	data, _ := base64.StdEncoding.DecodeString(encoded)
	if match := maxPodsPattern.FindSubmatch(data); match != nil {
		n, _ := strconv.ParseInt(string(match[1]), 10, 32)
		b.maxPods = int32(n)
	}
	if match := sshKeysPattern.FindSubmatch(data); match != nil {
		_ = json.Unmarshal(match[1], &b.sshKeys)
	}
	if match := scriptPattern.FindSubmatch(data); match != nil {
		script, _ := base64.StdEncoding.DecodeString(string(match[1]))
		b.script = string(script)
	}
	return b
}

func bootOf(spec *v1alpha1.ClusterSpec, pool v1alpha1.NodePool) boot {
	b := boot{maxPods: sdk.ToInt32(pool.MaxPods), script: spec.PreInstallScript}
	for _, key := range spec.SSHKeys {
		b.sshKeys = append(b.sshKeys, strings.TrimSpace(key))
	}
	return b
}
