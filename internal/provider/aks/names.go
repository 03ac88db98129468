package aks

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"davit.dev/davit/internal/mark"
)

// The resource types, as they stand in ids.
const (
	typeCluster    = "Microsoft.ContainerService/managedClusters"
	typeNetwork    = "Microsoft.Network/virtualNetworks"
	typeZone       = "Microsoft.Network/privateDnsZones"
	typeIdentity   = "Microsoft.ManagedIdentity/userAssignedIdentities"
	typeAssignment = "Microsoft.Authorization/roleAssignments"
	typeDefinition = "Microsoft.Authorization/roleDefinitions"
)

var (
	illegalInName = regexp.MustCompile(`[^A-Za-z0-9_-]`)
	illegalInPool = regexp.MustCompile(`^[^a-z]+|[^a-z0-9]`)
)

// clusterName is the cluster's name on AKS.
func clusterName(id mark.Identity) string { return mark.Name(id.Name, 63, illegalInName) }

// baseName names the cluster's own group, network and identity. It leaves room in the 80 characters of the nodes' group.
func baseName(id mark.Identity) string {
	return "davit-" + mark.Name(id.Name, 40, illegalInName) + "-" + id.ID()[:8]
}

// poolName fits AKS's 12 lower-case letters and digits. The hash keeps apart pools whose names are cut alike, and a pool's generations.
func poolName(name string, parts ...string) string {
	const limit, hashLength = 12, 5
	legal := illegalInPool.ReplaceAllString(strings.ToLower(name), "")
	if legal == "" {
		legal = "pool"
	}
	return legal[:min(len(legal), limit-hashLength)] + mark.Hash(hashLength, append(parts, name)...)
}

// derivedGUID is a name-based UUID, version 8, that ignores case.
func derivedGUID(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.ToLower(strings.Join(parts, "\x00"))))
	sum[6], sum[8] = sum[6]&0x0f|0x80, sum[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

// groupOf is the name of the resource group in an id.
func groupOf(id string) string {
	if parts := strings.Split(id, "/"); len(parts) > 4 {
		return parts[4]
	}
	return ""
}

// networkOf is the id of a subnet's network, in lower case.
func networkOf(subnet string) string {
	network, _, _ := strings.Cut(strings.ToLower(subnet), "/subnets/")
	return network
}
